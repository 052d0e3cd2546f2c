#include "Cache/Entry.h"

#include "Support/Wire.h"

namespace kiln {

constexpr llvm::StringRef magicAndVersion("KILN\1\0\0\0", 8);

std::string sealEntry(const Digest &key, const Blob &value) {
  std::string body = wire::encode(key, value);
  return (magicAndVersion + Digest::of(body).str() + body).str();
}

std::optional<Blob> openEntry(const Digest &key, const Blob &entry) {
  llvm::StringRef rest = entry.str();
  if (!rest.consume_front(magicAndVersion))
    return std::nullopt;
  llvm::StringRef body = rest.substr(sizeof(Digest));
  if (!rest.starts_with(Digest::of(body).str()) ||
      !body.consume_front(key.str()))
    return std::nullopt;
  return wire::decode<Blob>(entry.slice(body));
}

} // namespace kiln
