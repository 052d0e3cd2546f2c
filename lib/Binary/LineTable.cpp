#include "Binary/LineTable.h"

#include "llvm/DebugInfo/DWARF/DWARFContext.h"
#include "llvm/Object/ObjectFile.h"

namespace kiln {

// LLVM refuses a file at an odd address, which a part of a message may have.
LineTable::LineTable(const Blob &bytes) : elf(bytes.str().str()) {
  auto ignore = [](llvm::Error error) { llvm::consumeError(std::move(error)); };
  ignore(llvm::object::ObjectFile::createELFObjectFile({elf.str(), ""})
             .moveInto(object));
  if (object)
    dwarf = llvm::DWARFContext::create(
        *object, llvm::DWARFContext::ProcessDebugRelocations::Ignore, nullptr,
        "", ignore, ignore);
}

LineTable::~LineTable() = default;

std::vector<SourceLine> LineTable::linesAt(uint64_t address, bool inFull) {
  if (!dwarf)
    return {};
  using Specifier = llvm::DILineInfoSpecifier;
  llvm::DIInliningInfo frames = dwarf->getInliningInfoForAddress(
      {address}, {inFull ? Specifier::FileLineInfoKind::AbsoluteFilePath
                         : Specifier::FileLineInfoKind::RelativeFilePath,
                  Specifier::FunctionNameKind::ShortName});
  std::vector<SourceLine> lines;
  for (uint32_t index = 0; index < frames.getNumberOfFrames(); ++index) {
    const llvm::DILineInfo &frame = frames.getFrame(index);
    bool isNamed = frame.FunctionName != llvm::DILineInfo::BadString;
    // Line 0 stands for code that the compiler made up.
    bool isMessage =
        llvm::StringRef(frame.FunctionName).starts_with(trapMessagePrefix) &&
        index + 1 < frames.getNumberOfFrames();
    if (const llvm::DILineInfo &place = frames.getFrame(index + isMessage);
        place.Line != 0)
      lines.push_back(
          {place.FileName, place.Line, isNamed ? frame.FunctionName : ""});
  }
  return lines;
}

} // namespace kiln
