// Finding HIP's calls by name, as programs do that open HIP at run time.

#include "StandIn.h"

#include <dlfcn.h>

namespace kiln::hip {

/// The flag that asks for the _spt form of a call.
constexpr uint64_t perThreadDefaultStream = 2;

/// Null unless the stand-in defines it.
static void *findCall(const std::string &name) {
  // Others may define the name too, so this asks the stand-in's own file.
  static void *const self = [] {
    Dl_info file;
    return ::dladdr(reinterpret_cast<void *>(&findCall), &file)
               ? ::dlopen(file.dli_fname, RTLD_LAZY | RTLD_NOLOAD)
               : nullptr;
  }();
  bool isOfHip = name.starts_with("hip") || name.starts_with("__hip");
  return self && isOfHip ? ::dlsym(self, name.c_str()) : nullptr;
}

/// `version` is 600 or more from HIP 6.0 on, however it is written.
HIP_CALL Code hipGetProcAddress(const char *name, void **call, int version,
                                uint64_t flags, int *outcome) {
  if (!name || !*name || !call || flags > perThreadDefaultStream)
    return finish(InvalidValue);
  std::string plain = name;
  *call = flags == perThreadDefaultStream ? findCall(plain + "_spt") : nullptr;
  if (!*call && version >= 600)
    *call = findCall(plain + "R0600");
  if (!*call)
    *call = findCall(plain);
  if (outcome)
    *outcome = *call == nullptr;
  return finish(*call ? Success : InvalidValue);
}

HIP_CALL Code hipGetDriverEntryPoint(const char *name, void **call,
                                     uint64_t flags, int *outcome) {
  constexpr int firstVersionWithThisCall = 701;
  return hipGetProcAddress(name, call, firstVersionWithThisCall, flags,
                           outcome);
}

// NOLINTNEXTLINE(readability-identifier-naming)
HIP_CALL Code hipGetDriverEntryPoint_spt(const char *name, void **call,
                                         uint64_t flags, int *outcome) {
  return hipGetDriverEntryPoint(
      name, call, flags ? flags : perThreadDefaultStream, outcome);
}

} // namespace kiln::hip
