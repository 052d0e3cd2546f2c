#include "Runtime/SharedLibrary.h"

#include "Support/Text.h"

#include <dlfcn.h>

namespace kiln {

llvm::Expected<SharedLibrary>
SharedLibrary::open(llvm::ArrayRef<std::string> names) {
  // Two versions of one driver must not meet in a process.
  for (const std::string &name : names)
    if (void *handle = ::dlopen(name.c_str(), RTLD_NOW | RTLD_NOLOAD))
      return SharedLibrary(handle, name);
  std::string telling;
  for (const std::string &name : names) {
    if (void *handle = ::dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL))
      return SharedLibrary(handle, name);
    std::string reason = ::dlerror();
    if (!reason.starts_with(name + ": cannot open shared object file"))
      telling = std::move(reason);
  }
  if (telling.empty())
    return fail("{0} was not found", listWith("or", names));
  return fail("{0}", telling);
}

void *SharedLibrary::find(const char *symbol) const {
  return ::dlsym(handle, symbol);
}

} // namespace kiln
