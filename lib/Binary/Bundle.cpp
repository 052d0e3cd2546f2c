// The layout is in clang's "Clang Offload Bundler" manual.

#include "Binary/ByteWriter.h"
#include "Binary/Packages.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MD5.h"

using llvm::StringRef;

namespace kiln {

/// Version 2, which more runtimes read, unless the sizes need version 3.
static std::string compressBundle(StringRef plain) {
  constexpr uint16_t zstdMethod = 1;
  std::string payload = compressWithZstd(plain);
  bool large = std::max(plain.size(), payload.size() + 24) > UINT32_MAX;
  ByteWriter out{"CCOB"};
  out.put<uint16_t>(large ? 3 : 2);
  out.put<uint16_t>(zstdMethod);
  for (uint64_t size : {payload.size() + (large ? 32 : 24), plain.size()}) {
    if (large)
      out.put<uint64_t>(size);
    else
      out.put<uint32_t>(size);
  }
  out.put<uint64_t>(llvm::MD5::hash(llvm::arrayRefFromStringRef(plain)).low());
  return out.bytes + payload;
}

std::string writeBundle(llvm::ArrayRef<PackedImage> images, bool compress) {
  constexpr size_t alignment = 4096;
  std::vector<std::pair<std::string, StringRef>> entries = {
      {"host-x86_64-unknown-linux-gnu-", ""}};
  for (const PackedImage &image : images)
    entries.emplace_back("hipv4-amdgcn-amd-amdhsa--" + image.target.id(),
                         image.code.bytes.str());

  ByteWriter out{"__CLANG_OFFLOAD_BUNDLE__"};
  out.put<uint64_t>(entries.size());
  uint64_t offset = out.bytes.size();
  for (const auto &[id, code] : entries)
    offset += (3 * sizeof(uint64_t)) + id.size();
  for (const auto &[id, code] : entries) {
    offset = llvm::alignTo(offset, alignment);
    for (uint64_t field : {offset, code.size(), id.size()})
      out.put<uint64_t>(field);
    out.bytes += id;
    offset += code.size();
  }
  for (const auto &[id, code] : entries) {
    out.padTo(alignment);
    out.bytes += code;
  }
  return compress ? compressBundle(out.bytes) : out.bytes;
}

} // namespace kiln
