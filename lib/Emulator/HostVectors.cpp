#include "Emulator/HostVectors.h"

// The C library's header uses C's name for the type.
#define _Bool bool // NOLINT(bugprone-reserved-identifier)
#include <sys/platform/x86.h>

namespace kiln::emulator {

bool hostHasWideVectors() {
  return CPU_FEATURE_ACTIVE(AVX2) && CPU_FEATURE_ACTIVE(FMA) &&
         CPU_FEATURE_ACTIVE(F16C) && CPU_FEATURE_ACTIVE(BMI1) &&
         CPU_FEATURE_ACTIVE(BMI2);
}

} // namespace kiln::emulator
