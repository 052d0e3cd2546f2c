// The device, errors, and what is said when the program ends.

#include "StandIn.h"

#include "Support/Text.h"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

namespace kiln::hip {

static thread_local Code lastOutcome = Success;
static thread_local Code lastFailure = Success;
static std::atomic<Code> fault = Success;
/// The process that has used HIP. Its children inherit the stand-in, used or
/// not.
static std::atomic<pid_t> owner = 0;

Code finish(Code code) {
  if (code != Success)
    lastFailure = code;
  return lastOutcome = code;
}

Code finish(const char *call, Code code, llvm::Error reason) {
  if (!reason)
    return finish(Success);
  std::vector<Diagnostic> diagnostics;
  takeDiagnostics(std::move(reason), diagnostics);
  for (Diagnostic &diagnostic : diagnostics)
    if (call && diagnostic.file.empty())
      diagnostic.message = text("{0}: {1}", call, diagnostic.message);
  printInProgram(diagnostics);
  return finish(code);
}

Code pendingFault() { return finish(fault); }

Code poison(const char *call, Code code, llvm::Error reason) {
  if (reason)
    fault = code;
  return finish(call, code, std::move(reason));
}

void clearFault() { fault = Success; }

const std::shared_ptr<Session> &session() {
  static const auto &made = *[] {
    owner = ::getpid();
    return new std::shared_ptr<Session>(std::make_shared<Session>());
  }();
  return made;
}

static llvm::Expected<std::shared_ptr<Device>> openDevice() {
  KILN_ASSIGN(Options options, session()->effectiveOptions({}));
  std::string name = options.text(Option::Device).lower();
  if (name.empty())
    name = emulatorFor(registeredBinaries());
  if (!name.starts_with("emu"))
    return fail("the stand-in for HIP runs on emu:CHIP, not on '{0}'", name);
  return Device::open(session(), name);
}

const std::shared_ptr<Device> &device() {
  static const auto &opened = *[] {
    auto *slot = new std::shared_ptr<Device>;
    if (finish(nullptr, NoDevice, openDevice().moveInto(*slot)) != Success)
      endProgram(1);
    state<HostedProgram>().adopt(*slot);
    return slot;
  }();
  return opened;
}

llvm::Expected<std::shared_ptr<Module>> loadModule(Input input) {
  device();
  return state<HostedProgram>().load(std::move(input));
}

__attribute__((destructor)) static void reportAtExit() {
  if (owner == ::getpid())
    state<HostedProgram>().conclude(*session(), fault != Success);
}

bool isLinkedTo(const void *caller, int major) {
  Dl_info symbol;
  link_map *object = nullptr;
  if (!::dladdr1(caller, &symbol, reinterpret_cast<void **>(&object),
                 RTLD_DL_LINKMAP))
    return false;
  Address strings = 0;
  for (const ElfW(Dyn) *entry = object->l_ld; entry->d_tag != DT_NULL; ++entry)
    if (entry->d_tag == DT_STRTAB)
      strings = entry->d_un.d_ptr;
  // The dynamic linker relocates the entry only where it may write.
  if (strings < object->l_addr)
    strings += object->l_addr;
  std::string wanted = text("libamdhip64.so.{0}", major);
  for (const ElfW(Dyn) *entry = object->l_ld; entry->d_tag != DT_NULL; ++entry)
    if (entry->d_tag == DT_NEEDED &&
        wanted == static_cast<char *>(pointerTo(strings + entry->d_un.d_val)))
      return true;
  return false;
}

/// Before HIP 7, a call that succeeds hides an earlier one's error.
static Code lastError(const void *caller) {
  if (fault != Success)
    return fault;
  return lastOutcome != lastFailure &&
                 (isLinkedTo(caller, 5) || isLinkedTo(caller, 6))
             ? lastOutcome
             : lastFailure;
}

HIP_CALL Code hipPeekAtLastError() {
  return lastError(__builtin_return_address(0));
}

HIP_CALL Code hipGetLastError() {
  Code code = lastError(__builtin_return_address(0));
  lastOutcome = lastFailure = Success;
  return code;
}

HIP_CALL Code hipExtGetLastError() {
  return std::exchange(lastOutcome, Success);
}

HIP_CALL const char *hipGetErrorName(Code code) {
  switch (code) {
#define CODE(Name, number, meaning)                                            \
  case Name:                                                                   \
    return (Name) == Success ? "hipSuccess" : "hipError" #Name;
#include "Codes.def"
  }
  return "hipErrorUnknown";
}

HIP_CALL const char *hipGetErrorString(Code code) {
  switch (code) {
#define CODE(Name, number, meaning)                                            \
  case Name:                                                                   \
    return (meaning);
#include "Codes.def"
  }
  return "unknown error";
}

HIP_CALL Code hipDrvGetErrorName(Code code, const char **name) {
  return answer(name, hipGetErrorName(code));
}

HIP_CALL Code hipDrvGetErrorString(Code code, const char **meaning) {
  return answer(meaning, hipGetErrorString(code));
}

} // namespace kiln::hip
