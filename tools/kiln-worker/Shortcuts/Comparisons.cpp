// LLVM's parsers of IR and assembly compare each word with hundreds of
// keywords, by calling memcmp, and nearly all of them differ in the first
// bytes.
//
// This compares those before it calls the C library. The result cannot differ:
// memcmp's sign is that of the first pair of bytes that are not equal.

#include "Shortcut.h"

#include <compare>
#include <cstddef>

namespace kiln {

KILN_WRAP(compare, "memcmp", int(const uint8_t *, const uint8_t *, size_t));

static int compareStartFirst(const uint8_t *left, const uint8_t *right,
                             size_t size) {
  constexpr size_t start = 4;
  for (size_t index = 0; index < start; ++index) {
    if (index == size)
      return 0;
    if (left[index] != right[index])
      return left[index] - right[index];
  }
  return compareOriginal(left, right, size);
}

[[gnu::noinline]] static int
compareBothWays(const uint8_t *left, const uint8_t *right, size_t size) {
  int original = compareOriginal(left, right, size);
  if (shortcuts == Shortcuts::Check) {
    int quick = compareStartFirst(left, right, size);
    requireAgreement((quick <=> 0) == (original <=> 0), "memcmp");
  }
  return original;
}

int compare(const uint8_t *left, const uint8_t *right, size_t size) {
  return shortcuts == Shortcuts::On ? compareStartFirst(left, right, size)
                                    : compareBothWays(left, right, size);
}

} // namespace kiln
