#include "Emulator/Host/ModuleNotes.h"

#include "Binary/Amd/Metadata.h"
#include "Support/Text.h"

using llvm::StringRef;

namespace kiln::emulator {

/// Undoes what LLVM's AMDGPUPrintfRuntimeBinding does to OpenCL's formats.
static std::string unescaped(StringRef format) {
  constexpr std::pair<StringRef, StringRef> escapes[] = {
      {"\\a", "\a"}, {"\\b", "\b"}, {"\\f", "\f"}, {"\\n", "\n"},
      {"\\r", "\r"}, {"\\v", "\v"}, {"\\72", ":"}};
  std::string plain = format.str();
  for (auto [escape, character] : escapes)
    plain = replaceAll(plain, escape, character);
  return plain;
}

/// OpenCL's is "ID:COUNT:SIZE:...:FORMAT", and HIP's "0:0:HASH,FORMAT".
static bool addFormat(ModuleNotes &notes, StringRef entry) {
  auto takeNumber = [&](auto &number, unsigned radix, StringRef end) {
    return !entry.consumeInteger(radix, number) && entry.consume_front(end);
  };
  uint32_t id = 0;
  uint32_t count = 0;
  if (!takeNumber(id, 10, ":") || !takeNumber(count, 10, ":") ||
      count > entry.size())
    return false;
  if (uint64_t hash = 0; id == 0) {
    if (!takeNumber(hash, 16, ","))
      return false;
    notes.hipFormats[hash] = entry;
    return true;
  }
  ModuleNotes::Format format{.argumentSizes = std::vector<uint32_t>(count)};
  for (uint32_t &size : format.argumentSizes)
    if (!takeNumber(size, 10, ":"))
      return false;
  format.text = unescaped(entry);
  notes.openClFormats[id] = std::move(format);
  return true;
}

llvm::Error ModuleNotes::add(MetadataNode root) {
  for (MetadataNode entry : root["amdhsa.printf"].elements())
    if (!addFormat(*this, entry.string()))
      return fail("the metadata has a damaged format for printf: '{0}'",
                  entry.string());
  for (MetadataNode kernel : root["amdhsa.kernels"].elements())
    if (StringRef kind = kernel[".kind"].string();
        kind == "init" || kind == "fini")
      (kind == "init" ? constructors : destructors)
          .push_back(kernel[".name"].string().str());
  return llvm::Error::success();
}

} // namespace kiln::emulator
