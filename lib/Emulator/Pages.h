#pragma once

#include "Support/Diagnostic.h"

#include "llvm/Support/Memory.h"

namespace kiln::emulator {

/// Zeroed memory of a size that a code object chose, so that running out is an
/// error. Pages cost nothing until they are touched.
class Pages {
public:
  static llvm::Expected<Pages> allocate(size_t size, llvm::StringRef purpose) {
    using llvm::sys::Memory;
    std::error_code error;
    Pages pages;
    pages.block = llvm::sys::OwningMemoryBlock(Memory::allocateMappedMemory(
        size, nullptr, Memory::MF_READ | Memory::MF_WRITE, error));
    if (error)
      return fail("cannot allocate {0} bytes for {1}: {2}", size, purpose,
                  error.message());
    return pages;
  }

  char *data() const { return static_cast<char *>(block.base()); }

private:
  llvm::sys::OwningMemoryBlock block;
};

} // namespace kiln::emulator
