// The rest of HIP. These must exist for a program to start, even if it never
// calls them.

#include "StandIn.h"

#include "llvm/ADT/APFloat.h"

namespace kiln::hip {

static Code refuseCall(const char *call) {
  return finish(nullptr, NotSupported,
                fail("{0} is not supported on the emulator", call));
}

#define UNSUPPORTED(call)                                                      \
  HIP_CALL Code call() { return refuseCall(#call); }
/// For a call that returns no status, so that it cannot say that it failed.
#define FATAL(call)                                                            \
  HIP_CALL void call() {                                                       \
    refuseCall(#call);                                                         \
    endProgram(1);                                                             \
  }
#include "Unsupported.def"

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)

// HIP exports these two for host compilers that lack them.
HIP_CALL float __gnu_h2f_ieee(uint16_t bits) {
  return llvm::APFloat(llvm::APFloat::IEEEhalf(), llvm::APInt(16, bits))
      .convertToFloat();
}

HIP_CALL uint16_t __gnu_f2h_ieee(float value) {
  llvm::APFloat number(value);
  bool inexact = false;
  number.convert(llvm::APFloat::IEEEhalf(), llvm::APFloat::rmNearestTiesToEven,
                 &inexact);
  return number.bitcastToAPInt().getZExtValue();
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

} // namespace kiln::hip
