#include "UsersLlvm/EditIr.h"

#include "Codegen/CodeGenerator.h"
#include "Codegen/Libraries/AmdLibraries.h"
#include "IrText/Functions.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;
using namespace kiln::irtext;

namespace kiln {

/// The `@name` of an alias of the function `name`, and the `name` that ends its
/// definition.
static std::optional<std::pair<size_t, size_t>> aliasOf(const Editor &tokens,
                                                        Token name) {
  for (size_t index = 0; index < tokens.size(); ++index) {
    if (tokens[index] != "alias")
      continue;
    size_t aliasee = endOfType(tokens, endOfType(tokens, index + 1) + 2) + 1;
    size_t start = index;
    while (start > 0 && tokens[start + 1] != "=")
      --start;
    if (tokens[aliasee] == name)
      return std::pair(start, aliasee);
  }
  return std::nullopt;
}

std::string withKernelsExported(StringRef ir) {
  Editor tokens(ir);
  for (const Function &kernel : functionsIn(tokens)) {
    if (!kernel.isKernel || !kernel.body)
      continue;
    Token linkage = tokens[kernel.keyword + 1];
    for (size_t index = kernel.keyword; index < kernel.name; ++index) {
      if (Token word = tokens[index]; word == "private" || word == "internal")
        tokens.erase(index, index);
      else if (word.consume_front("linkonce"))
        tokens.replace(index, "weak" + word.str());
      else if (word == "hidden")
        tokens.replace(index, "protected");
    }
    if (linkage != "private" && linkage != "internal")
      continue;
    Token name = tokens[kernel.name];
    auto alias = aliasOf(tokens, name);
    if (!alias)
      continue;
    for (size_t index = 0; index < tokens.size(); ++index)
      if (tokens[index] == name)
        tokens.replace(index, tokens[alias->first].str());
    tokens.erase(alias->first, alias->second);
  }
  return tokens.result();
}

std::string withTargetSettings(StringRef ir, const Compilation &compilation) {
  Editor tokens(ir);
  const CodeGenerator::Key &settings = compilation.generator->settings();
  for (size_t index = 0; index < tokens.size(); ++index) {
    Token token = tokens[index];
    if (token == "!\"amdhsa_code_object_version\"" && compilation.target.amd)
      tokens.replace(index + 3, text("{0}00", settings.codeObjectVersion));
    if (tokens[index + 1] != "=")
      continue;
    if (token == "\"target-cpu\"")
      tokens.replace(index + 2, text("\"{0}\"", settings.chip));
    if (token != "\"target-features\"" || !compilation.target.amd)
      continue;
    llvm::SmallVector<StringRef> features;
    tokens[index + 2].trim('"').split(features, ',', -1, /*KeepEmpty=*/false);
    for (StringRef feature : settings.features)
      if (!llvm::is_contained(features, feature))
        features.push_back(feature);
    tokens.replace(index + 2, text("\"{0}\"", llvm::join(features, ",")));
  }
  return tokens.result();
}

/// Of several attributes about denormals the last wins, and a group's come
/// after a function's own.
static void flushDenormals(Editor &tokens) {
  constexpr const char *flush =
      R"("denormal-fp-math-f32"="preserve-sign,preserve-sign")";
  for (const Function &function : functionsIn(tokens)) {
    size_t place = function.attributes;
    for (size_t index = place; index < function.body; ++index)
      if (tokens[index].contains("denormal"))
        place = 1 + (tokens[index + 1] == "(" ? tokens.closing(index + 1)
                                              : index + 2);
    if (function.body)
      tokens.insertBefore(place, flush);
  }
  for (size_t index = 0; index < tokens.size(); ++index) {
    if (tokens[index] == "!\"nvvm-reflect-ftz\"")
      tokens.replace(index + 3, "1");
    if (tokens[index] != "attributes")
      continue;
    size_t end = tokens.closing(index + 3);
    if (tokens.span(index, end).contains("denormal"))
      tokens.insertBefore(end, flush);
  }
}

static bool returnsFloats(const Editor &tokens, size_t call) {
  size_t index = call;
  while (index < tokens.size() && !tokens[index + 1].starts_with("@") &&
         !tokens[index + 1].starts_with("%") && tokens[index + 1] != "asm")
    ++index;
  return llvm::is_contained<Token>({"half", "bfloat", "float", "double"},
                                   tokens[index - (tokens[index] == ">")]);
}

static void allowFastMath(Editor &tokens) {
  for (size_t index = 0; index < tokens.size(); ++index) {
    // An atomicrmw has operations of the same names, and takes no flags.
    bool isInstruction = tokens[index - 1] == "=";
    if (tokens[index + 1] != "fast" &&
        (tokens[index] == "call"
             ? returnsFloats(tokens, index)
             : isInstruction &&
                   llvm::is_contained<Token>(
                       {"fneg", "fadd", "fsub", "fmul", "fdiv", "frem", "fcmp"},
                       tokens[index])))
      tokens.insertBefore(index + 1, "fast");
  }
}

std::string withContraction(StringRef ir) {
  Editor tokens(ir);
  for (size_t index = 0; index < tokens.size(); ++index)
    if (tokens[index - 1] == "=" &&
        llvm::is_contained<Token>({"fadd", "fsub", "fmul"}, tokens[index]))
      tokens.insertBefore(index + 1, "contract");
  return tokens.result();
}

/// LLVM joins the lists of named metadata that have the same name.
static std::string flagForFlushing(const Editor &tokens) {
  unsigned highest = 0;
  for (size_t index = 0; index < tokens.size(); ++index)
    if (unsigned number = 0;
        tokens[index].starts_with("!") &&
        !tokens[index].drop_front().getAsInteger(10, number))
      highest = std::max(highest, number);
  return text("\n!llvm.module.flags = !{{!{0}}\n"
              "!{0} = !{{i32 4, !\"nvvm-reflect-ftz\", i32 1}\n",
              highest + 1);
}

std::string withOptions(StringRef ir, const Compilation &compilation) {
  Editor tokens(ir);
  if (compilation.flushesDenormals())
    flushDenormals(tokens);
  if (compilation.options.flag(Option::FastMath))
    allowFastMath(tokens);
  std::string edited = tokens.result();
  if (compilation.flushesDenormals() && compilation.target.nvidia &&
      !ir.contains("!\"nvvm-reflect-ftz\""))
    edited += flagForFlushing(tokens);
  if (StringRef comment = compilation.options.text(Option::ModuleComment);
      !ir.contains(comment.trim())) {
    llvm::raw_string_ostream stream(edited);
    llvm::printEscapedString(comment, stream << "\nmodule asm \"");
    stream << "\"\n";
  }
  return edited;
}

static void defineConstant(Editor &tokens, size_t name,
                           const LibraryConstant &constant) {
  size_t type = name + 2;
  while (type < tokens.size() && tokens[type - 1] != "constant" &&
         tokens[type - 1] != "global")
    ++type;
  std::string value = std::to_string(constant.value);
  if (tokens[name + 2] != "external") {
    if (constant.isFact && llvm::all_of(tokens[type + 1], llvm::isDigit))
      tokens.replace(type + 1, value);
    return;
  }
  tokens.replace(name + 2, "internal");
  for (size_t index = name; index < type; ++index)
    if (tokens[index] == "hidden" || tokens[index] == "protected")
      tokens.erase(index, index);
  tokens.replace(type - 1, "constant");
  tokens.replace(type, text("{0} {1}", tokens[type], value));
}

/// On one line. Switches and fences are written alike in every version.
static std::string bodyOfFence() {
  llvm::LLVMContext context;
  llvm::Module module("", context);
  llvm::Type *word = llvm::Type::getInt32Ty(context);
  auto *fence = llvm::cast<llvm::Function>(
      module
          .getOrInsertFunction(workItemFence, llvm::Type::getVoidTy(context),
                               word, word, word)
          .getCallee());
  defineWorkItemFence(fence);
  std::string printed;
  llvm::raw_string_ostream(printed) << *fence;
  Editor tokens(printed);
  std::string body;
  for (size_t index = functionsIn(tokens)[0].body; index < tokens.size();
       ++index)
    body += " " + tokens[index].str();
  return body;
}

std::string withAmdDefinitions(StringRef ir, const Compilation &compilation) {
  Editor tokens(ir);
  std::vector<LibraryConstant> constants = amdLibraryConstants(compilation);
  for (size_t index = 0; index < tokens.size(); ++index)
    if (tokens[index].starts_with("@__oclc_") && tokens[index + 1] == "=")
      for (const LibraryConstant &constant : constants)
        if (tokens[index].drop_front() == constant.name)
          defineConstant(tokens, index, constant);
  for (const Function &function : functionsIn(tokens)) {
    if (function.body || tokens[function.name].drop_front() != workItemFence ||
        compilation.options.flag(Option::NoDeviceLibs))
      continue;
    size_t last = function.attributes;
    tokens.erase(function.keyword,
                 tokens[last].starts_with("#") ? last : last - 1);
    tokens.replace(
        function.keyword,
        text("define internal void @{0}(i32, i32, i32) alwaysinline{1}",
             workItemFence, bodyOfFence()));
  }
  return tokens.result();
}

} // namespace kiln
