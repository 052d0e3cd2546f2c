// The `binary` stage for AMD: lld, inside this process and without files.

#include "Binary/CodeObject.h"
#include "Binary/Metadata.h"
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
  for (auto [index, file] : llvm::enumerate(compilation.job.links)) {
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
  KILN_ASSIGN(Descriptor output, createMemoryFile());
  Descriptor standardOutput(::dup(STDOUT_FILENO));
  llvm::outs().flush();
  if (!standardOutput || ::dup2(output.get(), STDOUT_FILENO) < 0)
    return fail("cannot redirect the linker's output: {0}", lastError());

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

llvm::Error linkCodeObject(Compilation &compilation) {
  KILN_ASSIGN(std::vector<Blob> objects, collectObjects(compilation));
  std::vector<std::string> arguments = {"ld.lld", "-shared", "--threads=1",
                                        "--no-demangle", "--error-limit=0"};
  if (!compilation.options.flag(Option::AllowUndefined))
    arguments.emplace_back("--no-undefined");
  std::vector<Descriptor> inputs;
  for (const Blob &object : objects) {
    KILN_ASSIGN(Descriptor input, createMemoryFile(object.str()));
    arguments.push_back(descriptorPath(input.get()));
    inputs.push_back(std::move(input));
  }
  KILN_ASSIGN(Blob linked, runLld(std::move(arguments), compilation.result));
  compilation.produce({Format::CodeObject, linked});
  return llvm::Error::success();
}

} // namespace kiln
