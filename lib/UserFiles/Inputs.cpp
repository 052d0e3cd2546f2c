#include "UserFiles/Inputs.h"

#include "Binary/Detect.h"
#include "Support/Files.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using llvm::StringRef;

namespace kiln {

llvm::Expected<SourceFile> readInput(const Input &input, StringRef language,
                                     bool map) {
  Blob bytes = input.bytes.value_or(Blob());
  if (!input.bytes) {
    KILN_ASSIGN(bytes, map ? mapFile(input.name) : readFile(input.name));
  }
  if (!map && bytes.size() > inputSizeLimit)
    return tooLarge(input.name);
  if (bytes.empty())
    return failIn(input.name, "the file is empty");
  Encoding encoding;
  SourceFile file{input.name, detect(bytes, input.name, language, &encoding)};
  file.isPlainFile = !input.bytes && !encoding.isUtf16 &&
                     llvm::sys::fs::is_regular_file(input.name) &&
                     !StringRef(input.name).starts_with("/dev/");
  if (file.isPlainFile)
    file.textOffset = encoding.markSize;
  return file;
}

void noteNamedFiles(llvm::ArrayRef<Input> inputs, const Options &options,
                    const FileLedger &files) {
  for (const Input &input : inputs)
    if (!input.bytes)
      files.noteRead(input.name, ReadAs::Input);
  for (Option option :
       {Option::With, Option::Ptxas, Option::Clang, Option::Llvm})
    for (const std::string &path : options.list(option))
      files.noteRead(path, ReadAs::Input);
  for (const std::string &path : options.list(Option::Link))
    files.noteRead(path, ReadAs::Linked);
  for (StringRef value : options.list(Option::Replace))
    if (auto [stage, path] = value.split('='); parseStage(stage))
      files.noteRead(path, ReadAs::Replacement);
}

llvm::Expected<std::vector<SourceFile>>
readLinks(llvm::ArrayRef<std::string> paths) {
  std::vector<SourceFile> links;
  for (const std::string &path : paths) {
    KILN_ASSIGN(SourceFile file, readInput({path}));
    if (!isLlvm(file.content.format) &&
        file.content.format != Format::AmdObject)
      return failIn(
          path, "only LLVM IR and AMD objects can be linked, but this is {0}",
          infoOf(file.content.format).description);
    links.push_back(std::move(file));
  }
  return links;
}

std::string moduleNameOf(StringRef path, const Target *target) {
  StringRef stem = llvm::sys::path::stem(path).trim("<>");
  // A file that kiln wrote has its target after the module's name.
  if (target && !stem.starts_with("-"))
    stem.consume_back("-" + target->id());
  return safeFileName(stem.empty() ? "module" : stem);
}

llvm::Error checkSettings(const Target &target, const Options &options) {
  if (!target.amd)
    return llvm::Error::success();
  if (auto size = options.integer(Option::WaveSize);
      size && !target.amd->hasWaveSize(*size))
    return fail("{0} has no wave{1} mode", target.chip(), *size);
  if (auto version = options.integer(Option::CodeObjectVersion);
      version && *version < 6 && target.amd->isGeneric())
    return fail("{0} needs code object version 6, not {1}", target.chip(),
                *version);
  return llvm::Error::success();
}

} // namespace kiln
