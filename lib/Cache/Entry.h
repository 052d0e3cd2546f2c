// A cache entry, the same on disk and in Redis:
//
//   "KILN", u32 version, the BLAKE3 hash of what follows,
//   then the key and the value in the wire encoding.
//
// Holding the key keeps an entry that was copied to another name from being
// taken for that one.
#pragma once

#include "Support/Blob.h"
#include "Support/Digest.h"

namespace kiln {

std::string sealEntry(const Digest &key, const Blob &value);

/// Nothing if the entry is damaged, of another version, or for another key.
std::optional<Blob> openEntry(const Digest &key, const Blob &entry);

} // namespace kiln
