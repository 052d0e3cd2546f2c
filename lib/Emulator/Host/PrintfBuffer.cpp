#include "Emulator/Host/PrintfBuffer.h"

#include "Emulator/Host/Format.h"
#include "Support/Text.h"

#include "llvm/Support/Endian.h"

#include <numeric>

using llvm::StringRef;
using namespace llvm::support::endian;

namespace kiln::emulator {

/// Far more than a GPU's runtime gives, since untouched pages cost nothing.
constexpr uint32_t capacity = 256 << 20;
constexpr size_t headerBytes = 8;

llvm::Expected<PrintfBuffer> PrintfBuffer::create() {
  PrintfBuffer buffer;
  KILN_ASSIGN(buffer.pages, Pages::allocate(headerBytes + capacity, "printf"));
  write32le(buffer.pages.data() + 4, capacity);
  return buffer;
}

AddressSpace::Range PrintfBuffer::range() const {
  return {addressOf(pages.data()), headerBytes + capacity, true,
          "buffer for printf", AddressSpace::Host};
}

namespace {

struct Record {
  size_t size;
  std::string text;
  Stream stream = Stream::Output;
};

} // namespace

/// The format's number, then the arguments.
static std::optional<Record> readOpenClRecord(StringRef bytes,
                                              const ModuleNotes &notes) {
  auto found = notes.openClFormats.find(read32le(bytes.data()));
  if (found == notes.openClFormats.end())
    return std::nullopt;
  const auto &[format, sizes] = found->second;
  size_t size = std::accumulate(sizes.begin(), sizes.end(), size_t(4));
  if (size > bytes.size())
    return std::nullopt;
  return Record{size, formatText(format, {bytes.slice(4, size), sizes})};
}

/// A dword with the size and two flags, then the format or its hash, then the
/// arguments.
static std::optional<Record> readHipRecord(StringRef bytes,
                                           const ModuleNotes &notes) {
  constexpr uint32_t isForErrors = 1;
  constexpr uint32_t isHashed = 2;
  uint32_t control = read32le(bytes.data());
  size_t size = control >> 2;
  if (size % 8 != 4 || size < 12 || size > bytes.size())
    return std::nullopt;
  PrintfArguments arguments(bytes.slice(4, size));
  StringRef format;
  if (control & isHashed) {
    auto found = notes.hipFormats.find(read64le(bytes.data() + 4));
    if (found == notes.hipFormats.end())
      return std::nullopt;
    arguments.takeNumber();
    format = found->second;
  } else {
    format = arguments.takeString().value_or("");
  }
  return Record{size, formatText(format, arguments),
                control & isForErrors ? Stream::Errors : Stream::Output};
}

llvm::Error PrintfBuffer::printAll(const ModuleNotes &notes,
                                   const Print &print) const {
  uint32_t used = read32le(pages.data());
  if (used > capacity || read32le(pages.data() + 4) != capacity)
    return fail("the kernel has overwritten the start of printf's buffer");
  constexpr size_t batchBytes = 64 << 10;
  std::string batch;
  bool isDamaged = false;
  for (StringRef rest(pages.data() + headerBytes, used); rest.size() >= 4;) {
    std::optional<Record> record = notes.hipFormats.empty()
                                       ? readOpenClRecord(rest, notes)
                                       : readHipRecord(rest, notes);
    // A launch that was stopped leaves gaps, and good records after them.
    isDamaged |= !record;
    rest = rest.drop_front(record ? record->size : 4);
    if (record && record->stream == Stream::Errors)
      print(Stream::Errors, record->text);
    else if (record)
      batch += record->text;
    if (batch.size() > batchBytes)
      print(Stream::Output, std::exchange(batch, {}));
  }
  if (!batch.empty())
    print(Stream::Output, batch);
  if (isDamaged)
    return fail("the kernel has overwritten a part of printf's buffer");
  // A record that finds no room leaves no trace, and few are larger than this.
  constexpr uint32_t largeRecord = 64 << 10;
  if (used > capacity - largeRecord)
    return fail("printf has filled its buffer of {0}, and the rest is lost",
                humanSize(capacity));
  return llvm::Error::success();
}

} // namespace kiln::emulator
