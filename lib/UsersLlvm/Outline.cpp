#include "UsersLlvm/Outline.h"

#include "Codegen/Ir/IrFiles.h"
#include "IrText/Functions.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Constants.h"

using llvm::StringRef;
using namespace kiln::irtext;

namespace kiln {
namespace {

class Outliner {
public:
  explicit Outliner(StringRef ir);

  /// The part of the outline that is easier to write than to build.
  std::string write();
  void addDeclarations(llvm::Module &outline) const;

private:
  std::string attributesIn(size_t first, size_t end) const;
  std::string definitionOf(const Function &function);
  std::string typeWithParts(StringRef type);
  std::string flags() const;

  Editor tokens;
  std::vector<Function> functions;
  /// The token after the `=` of each type, global and attribute group.
  llvm::DenseMap<Token, size_t> definitions;
  llvm::DenseMap<Token, unsigned> mentions;
  /// The named types that kernels take, in the order of the text.
  std::map<size_t, std::string> types;
};

} // namespace

Outliner::Outliner(StringRef ir) : tokens(ir), functions(functionsIn(tokens)) {
  for (size_t index = 0; index < tokens.size(); ++index) {
    Token token = tokens[index];
    if (token.starts_with("@"))
      ++mentions[token];
    if (tokens[index + 1] == "=" &&
        (token.starts_with("@") || token.starts_with("#") ||
         tokens[index + 2] == "type"))
      definitions[token] = index + 2;
  }
}

std::string Outliner::attributesIn(size_t first, size_t end) const {
  std::string kept;
  for (size_t index = first; index < end; ++index) {
    Token token = tokens[index];
    if (size_t group = definitions.lookup(token);
        token.starts_with("#") && group && tokens[first - 1] != "{")
      kept += attributesIn(group + 1, tokens.closing(group));
    else if (token == "denormal_fpenv")
      kept += " " + tokens.span(index, tokens.closing(index + 1)).str();
    else if ((token.starts_with("\"target-") ||
              token.starts_with("\"denormal-")) &&
             tokens[index + 1] == "=")
      kept += " " + tokens.span(index, index + 2).str();
  }
  return kept;
}

/// Also notes the named types in it. Byte types are laid out as integers are.
std::string Outliner::typeWithParts(StringRef type) {
  Editor parts(type);
  for (size_t index = 0; index < parts.size(); ++index) {
    Token part = parts[index];
    if (part.size() > 1 && part[0] == 'b' && llvm::isDigit(part[1]))
      parts.replace(index, "i" + part.drop_front().str());
    size_t keyword = definitions.lookup(part);
    if (keyword && types.try_emplace(keyword).second)
      types[keyword] = text("{0} = type {1}\n", part,
                            typeWithParts(tokens.span(
                                keyword + 1, endOfType(tokens, keyword + 1))));
  }
  return parts.result();
}

std::string Outliner::definitionOf(const Function &function) {
  std::string convention;
  for (size_t index = function.keyword; index < function.name; ++index)
    if (tokens[index].ends_with("_kernel"))
      convention = tokens[index];
  std::vector<std::string> parameters;
  if (function.isKernel)
    for (const Parameter &parameter : parametersOf(tokens, function))
      parameters.push_back(
          typeWithParts(parameter.type + " " + parameter.inMemory));
  return text("define {0} void @\"{1}\"({2}){3} {{ ret void }\n", convention,
              tokens[function.name].drop_front().trim('"'),
              llvm::join(parameters, ", "),
              attributesIn(function.attributes, function.body));
}

/// Those of AMD's that hold a number, each `!{i32 1, !"NAME", i32 500}`.
std::string Outliner::flags() const {
  std::string nodes;
  std::vector<std::string> names;
  for (size_t index = 0; index < tokens.size(); ++index)
    if ((tokens[index] == "!\"amdhsa_code_object_version\"" ||
         tokens[index].starts_with("!\"amdgpu.")) &&
        tokens[index - 4] == "{" && tokens[index + 4] == "}") {
      names.push_back(text("!{0}", names.size()));
      nodes +=
          text("{0} = !{1}\n", names.back(), tokens.span(index - 4, index + 4));
    }
  return text("{0}!llvm.module.flags = !{{{1}}\n", nodes,
              llvm::join(names, ", "));
}

std::string Outliner::write() {
  std::string outline;
  std::string assembly;
  for (size_t index = 0; index < tokens.size(); ++index) {
    if (tokens[index] == "target" && tokens[index + 2] == "=")
      outline += tokens.span(index, index + 3).str() + "\n";
    if (tokens[index] == "module" && tokens[index + 1] == "asm")
      assembly = "module asm \"; some\"\n";
  }
  std::string bodies;
  for (const Function &function : functions)
    if (function.body)
      bodies += definitionOf(function);
  for (const auto &[place, definition] : types)
    outline += definition;
  return outline + assembly + bodies + flags();
}

void Outliner::addDeclarations(llvm::Module &outline) const {
  llvm::LLVMContext &context = outline.getContext();
  std::vector<llvm::Constant *> used;
  auto linkageFor = [](Token word) {
    return word == "extern_weak" ? llvm::GlobalValue::ExternalWeakLinkage
                                 : llvm::GlobalValue::ExternalLinkage;
  };
  for (const Function &function : functions) {
    Token name = tokens[function.name];
    // The user's LLVM judges intrinsics. This one ties a module to a version.
    if (!function.body && mentions.lookup(name) > 1 &&
        (!name.starts_with("@llvm.") || name == "@llvm.amdgcn.implicitarg.ptr"))
      used.push_back(llvm::Function::Create(
          llvm::FunctionType::get(llvm::Type::getVoidTy(context), false),
          linkageFor(tokens[function.keyword + 1]), nameOf(name), outline));
  }
  for (size_t index = 0; index < tokens.size(); ++index) {
    Token name = tokens[index];
    if (!name.starts_with("@") || !tokens[index + 2].starts_with("extern") ||
        definitions.lookup(name) != index + 2 || mentions.lookup(name) < 2)
      continue;
    unsigned space = 0;
    for (size_t word = index;
         word < tokens.size() && tokens[word] != "global" &&
         tokens[word] != "constant";
         ++word)
      if (tokens[word] == "addrspace")
        tokens[word + 2].getAsInteger(10, space);
    used.push_back(new llvm::GlobalVariable(
        outline, llvm::Type::getInt8Ty(context), /*isConstant=*/false,
        linkageFor(tokens[index + 2]), nullptr, nameOf(name), nullptr,
        llvm::GlobalValue::NotThreadLocal, space));
  }
  llvm::Constant *uses = llvm::ConstantStruct::getAnon(context, used);
  outline.getOrInsertGlobal("kiln.uses", uses->getType())->setInitializer(uses);
}

llvm::Expected<std::unique_ptr<llvm::Module>>
outlineOf(StringRef ir, llvm::LLVMContext &context,
          std::optional<Vendor> vendor) {
  Outliner outliner(ir);
  auto outline = parseIr({Format::LlvmText, Blob(outliner.write())}, context,
                         vendor, /*verify=*/false);
  if (!outline) {
    std::vector<Diagnostic> causes;
    takeDiagnostics(outline.takeError(), causes);
    return fail("cannot make out the functions and their parameters: {0}",
                causes.at(0).message);
  }
  outliner.addDeclarations(**outline);
  return outline;
}

} // namespace kiln
