// The `binary` stage for AMD: lld, inside this process and without files.

#include "Binary/Amd/CodeObject.h"
#include "Binary/Amd/Origin.h"
#include "Codegen/JobFiles.h"
#include "Codegen/LlvmDiagnostics.h"
#include "Codegen/Stages.h"
#include "Support/Files.h"

#include "lld/Common/Driver.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"

#include <unistd.h>

LLD_HAS_DRIVER(elf)

using llvm::StringRef;

namespace kiln {

static llvm::Error checkLinkable(const Blob &object, const Elf &first,
                                 const Target &target) {
  KILN_ASSIGN(Elf elf, Elf::read(object.str()));
  KILN_ASSIGN(Target own, codeObjectTarget(elf));
  if (own != target)
    return fail("the code is for {0}, but the target is {1}", own.id(),
                target.id());
  if (codeObjectVersion(elf) != codeObjectVersion(first))
    return fail("the object has code object version {0}, but is linked with "
                "version {1}",
                codeObjectVersion(elf), codeObjectVersion(first));
  return llvm::Error::success();
}

static llvm::Expected<std::vector<Blob>>
collectObjects(const Compilation &compilation) {
  std::vector<Blob> objects = {compilation.artifact.bytes};
  KILN_ASSIGN(Elf first, Elf::read(objects[0].str()));
  for (auto [index, file] : llvm::enumerate(compilation.task.links)) {
    if (file.format != Format::AmdObject)
      continue;
    if (llvm::Error error =
            checkLinkable(file.bytes, first, compilation.target))
      return inFile(linkLabel(index), std::move(error));
    objects.push_back(file.bytes);
  }
  if (objects.size() > 1)
    KILN_TRY(mergeMetadata(objects));
  return objects;
}

static llvm::Error explainFailure(StringRef printed) {
  StringRef cause = printed.split("error: ").second.split('\n').first;
  StringRef symbol = cause.split("symbol: ").second;
  // Only a symbol of default visibility can be left to the loader.
  if (StringRef kind = cause.split(" symbol: ").first;
      kind.consume_front("undefined "))
    return fail({.message = text("undefined {0} symbol {1}, which the loader "
                                 "cannot supply; define it, use --link, or "
                                 "stop at --emit object",
                                 kind, quoteSymbol(symbol)),
                 .anchors = {("@" + symbol).str(), symbol.str()}});
  if (cause.starts_with("undefined"))
    return fail({.message = text("undefined symbol {0}; define it, or use "
                                 "--link or --allow-undefined",
                                 quoteSymbol(symbol)),
                 .anchors = {("@" + symbol).str(), symbol.str()}});
  if (cause.starts_with("/proc/self/"))
    cause = cause.split(": ").second;
  return fail("cannot link: {0}", cause.empty() ? printed.trim() : cause);
}

/// lld renames a temporary file to its output, unless that is standard output.
static llvm::Expected<Blob> runLld(std::vector<std::string> arguments,
                                   JobResult &result) {
  // Kept for the next link, since emptying a file is quicker than making one.
  static Descriptor output;
  KILN_TRY(refillMemoryFile(output));
  Descriptor standardOutput(::dup(STDOUT_FILENO));
  llvm::outs().flush();
  if (!standardOutput || ::dup2(output.get(), STDOUT_FILENO) < 0)
    return fail("cannot redirect the linker's output: {0}", lastError());

  // lld deletes a file named like its output from the current folder.
  leaveUsersFolder();
  arguments.insert(arguments.end(), {"-o", "-"});
  auto pointers = llvm::map_to_vector(
      arguments, [](const std::string &word) { return word.c_str(); });
  std::string printed;
  llvm::raw_string_ostream stream(printed);
  lld::Result linked =
      lld::lldMain(pointers, stream, stream, {{lld::Gnu, &lld::elf::link}});
  llvm::outs().flush();
  ::dup2(standardOutput.get(), STDOUT_FILENO);

  result.retireWorker |= !linked.canRunAgain;
  if (linked.retCode != 0)
    return explainFailure(printed);
  result.log += printed;
  return Blob(readAll(output.get()).value_or(""));
}

/// A linker script that puts the sections of `object` as far apart as they
/// were, since code holds those distances. One that no longer fits moves by
/// whole pages, and takes the later ones along.
static std::string scriptKeepingLayout(const Elf &object,
                                       const Origin &origin) {
  using namespace llvm::ELF;
  constexpr uint64_t pageSize = 4096;
  std::string script = "SECTIONS {\n  . = SIZEOF_HEADERS;\n";
  for (StringRef name :
       {".note", ".dynsym", ".gnu.hash", ".hash", ".dynstr", ".rela.dyn"})
    script += text("  {0} : {{ *({0}) }\n", name);
  const Origin::Section *previous = nullptr;
  uint64_t previousAccess = 0;
  for (const Origin::Section &section : origin.sections) {
    const Elf::Section *found = object.findSection(section.name);
    bool isDynamic = section.name == ".dynamic";
    if ((!isDynamic && (!found || found->header->sh_size == 0)) ||
        !llvm::all_of(section.name, [](char letter) {
          return llvm::isAlnum(letter) || letter == '.' || letter == '_';
        }))
      continue;
    uint64_t access =
        isDynamic ? SHF_WRITE
                  : found->header->sh_flags & (SHF_WRITE | SHF_EXECINSTR);
    std::string wanted = previous ? text("(ADDR({0}) + {1})", previous->name,
                                         section.address - previous->address)
                                  : std::to_string(section.address);
    std::string lowest =
        access == previousAccess ? "." : text("ALIGN({0})", pageSize);
    script += text(
        "  {0} ALIGN({1} + ALIGN(MAX({2}, {1}) - {1}, {3}), {4}) : {{ *({0}) "
        "}\n",
        section.name, wanted, lowest, pageSize,
        isDynamic ? 8 : std::max<uint64_t>(found->header->sh_addralign, 1));
    previous = &section;
    previousAccess = access;
  }
  return script + "}\n";
}

llvm::Error linkCodeObject(Compilation &compilation) {
  KILN_ASSIGN(std::vector<Blob> objects, collectObjects(compilation));
  std::vector<std::string> arguments = {"ld.lld", "-shared", "--threads=1",
                                        "--no-demangle", "--error-limit=0"};
  KILN_ASSIGN(Elf first, Elf::read(objects[0].str()));
  KILN_ASSIGN(std::optional<Origin> origin, Origin::read(first));
  if (!compilation.options.flag(Option::AllowUndefined) &&
      !(origin && origin->hasUndefinedSymbols))
    arguments.emplace_back("--no-undefined");
  std::vector<Descriptor> inputs;
  if (origin && !origin->sections.empty() && objects.size() == 1) {
    KILN_ASSIGN(Descriptor script,
                createMemoryFile(scriptKeepingLayout(first, *origin)));
    arguments.push_back("--script=" + descriptorPath(script.get()));
    inputs.push_back(std::move(script));
  }
  static Descriptor firstInput; // Kept, as the output is.
  KILN_TRY(refillMemoryFile(firstInput, objects[0].str()));
  arguments.push_back(descriptorPath(firstInput.get()));
  for (const Blob &object : llvm::drop_begin(objects)) {
    KILN_ASSIGN(Descriptor input, createMemoryFile(object.str()));
    arguments.push_back(descriptorPath(input.get()));
    inputs.push_back(std::move(input));
  }
  KILN_ASSIGN(Blob linked, runLld(std::move(arguments), compilation.result));
  compilation.isDisassembly = origin && objects.size() == 1;
  compilation.made.hasUncountedCode |=
      objects.size() > 1 && !compilation.task.objectsAreCounted;
  compilation.produce({Format::CodeObject, linked});
  return llvm::Error::success();
}

} // namespace kiln
