#include "Support/OutOfMemory.h"

#include "llvm/Support/ErrorHandling.h"

#include <stdexcept>

namespace kiln {

/// LLVM's containers would abort. This copy of LLVM is kiln's alone.
[[gnu::constructor]] static void haveLlvmThrow() {
  llvm::install_bad_alloc_error_handler(
      [](void *, const char *, bool) { throw std::bad_alloc(); });
}

llvm::Error catchOutOfMemory(llvm::function_ref<llvm::Error()> work) {
  try {
    return work();
  } catch (const std::bad_alloc &) {
    return fail("out of memory");
  } catch (const std::length_error &) {
    return fail("out of memory");
  }
}

} // namespace kiln
