// The device, errors, and what is said when the program ends.

#include "StandIn.h"

#include "Compile/Replacements.h"
#include "Job/ProfileText.h"
#include "Support/Text.h"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

namespace kiln::hip {
namespace {

/// What the program's modules did with the replacements.
struct Ledger {
  ForkSafeMutex mutex;
  std::set<std::string> settled;
  std::set<std::string> modules;
};

} // namespace

static thread_local Code lastOutcome = Success;
static thread_local Code lastFailure = Success;
static std::atomic<Code> fault = Success;
/// The process that has used HIP. Its children inherit the stand-in, used or
/// not.
static std::atomic<pid_t> owner = 0;
/// Set once the device is open, if its launches are checked.
static std::atomic<CheckLog *> checkLog = nullptr;

void print(llvm::ArrayRef<Diagnostic> diagnostics) {
  for (const Diagnostic &diagnostic : diagnostics)
    writeAll(STDERR_FILENO,
             printable(diagnostic.before + diagnostic.headline() + "\n" +
                           diagnostic.after,
                       /*keepLayout=*/true));
}

void endProgram(int status) {
  std::ignore = std::fflush(nullptr);
  ::_exit(status);
}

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
  print(diagnostics);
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
    if (CheckLog *log = (*slot)->log()) {
      log->manner = CheckLog::Prints;
      checkLog = log;
    }
    return slot;
  }();
  return opened;
}

llvm::Expected<std::shared_ptr<Module>> loadModule(Input input) {
  KILN_ASSIGN(std::shared_ptr<Module> module,
              Module::load(device(), {std::move(input), {}, Scope::BatchLine}));
  print(module->report.diagnostics);
  auto &ledger = state<Ledger>();
  std::scoped_lock lock(ledger.mutex);
  ledger.settled.merge(module->settledReplacements);
  for (const ModuleReport &report : module->report.modules)
    ledger.modules.insert(report.name);
  return module;
}

/// Only at the end is it known that no module wanted a replacement.
static void reportUnusedReplacements(Result &result) {
  auto options = llvm::expectedToOptional(session()->effectiveOptions({}));
  auto &ledger = state<Ledger>();
  std::scoped_lock lock(ledger.mutex);
  if (auto replacements = llvm::expectedToOptional(
          Replacements::read(options.value_or(Options()))))
    replacements->reportUnused(ledger.settled, ledger.modules,
                               /*complete=*/true, result);
  reportUnusedVariables(session()->environment(), ledger.settled, result);
}

static void reportChecks(CheckLog &log, Result &result) {
  if (std::optional<Profile> profile = log.report().profile)
    writeAll(STDERR_FILENO, describeProfile(*profile));
  if (fault == Success)
    llvm::append_range(result.report.diagnostics, log.summary());
  result.fail(log.writeFiles(gpu().lastFault()));
  if (result.status == Status::Success && log.hasFailed())
    result.status = Status::LimitExceeded;
}

__attribute__((destructor)) static void reportAtExit() {
  if (owner != ::getpid())
    return;
  Result result;
  if (fault == Success)
    reportUnusedReplacements(result);
  if (CheckLog *log = checkLog) {
    std::ignore = std::fflush(nullptr);
    reportChecks(*log, result);
  }
  print(result.report.diagnostics);
  if (result.status != Status::Success)
    endProgram(static_cast<int>(result.status));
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
