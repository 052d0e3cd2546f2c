// A HIP runtime with one device, the emulator. Every call has done its work
// when it returns, so streams and events only have to exist.
#pragma once

#include "Runtime/EmulatedGpu.h"
#include "Runtime/Module.h"
#include "Support/Files.h"

/// Defines a call of HIP's.
#define HIP_CALL extern "C" __attribute__((visibility("default")))
/// For a call that only adds arguments which make no difference here, such as a
/// stream. The calling convention lets a function ignore its last arguments.
#define HIP_ALIAS(name, call)                                                  \
  HIP_CALL decltype(call)(name) __attribute__((alias(#call)))
/// The spelling that -fgpu-default-stream=per-thread gives a call.
#define HIP_PER_THREAD(call) HIP_ALIAS(call##_spt, call)
#define HIP_ASYNC_AND_PER_THREAD(call)                                         \
  HIP_PER_THREAD(call);                                                        \
  HIP_ALIAS(call##Async, call);                                                \
  HIP_ALIAS(call##Async_spt, call)

namespace kiln::hip {

/// hipError_t.
enum Code : int {
#define CODE(Name, number, meaning) Name = (number),
#include "Codes.def"
};

struct Dim3 {
  uint32_t x, y, z;
};
struct Stream;
struct Event;

/// Notes a call's outcome for hipGetLastError, and returns it.
Code finish(Code code);
/// The same, after saying on standard error why `call` failed.
Code finish(const char *call, Code code, llvm::Error reason);
/// Success, or the fault that an earlier launch ended in.
Code pendingFault();
/// Like a GPU, the device is of no use from now until a reset.
Code poison(const char *call, Code code, llvm::Error reason);
void clearFault();

void print(llvm::ArrayRef<Diagnostic> diagnostics);
[[noreturn]] void endProgram(int status);

/// Reads the environment on first use.
const std::shared_ptr<Session> &session();
/// Opened on first use. If that fails, the process ends with the reason.
const std::shared_ptr<Device> &device();
inline EmulatedGpu &gpu() { return *device()->emulator; }

/// Loads one of the program's modules, and prints what there is to say.
llvm::Expected<std::shared_ptr<Module>> loadModule(Input input);
/// The fat binaries that the program has registered so far.
std::vector<Input> registeredBinaries();
/// For hipDeviceReset.
void unloadRegisteredBinaries();
void freeAllMemory();

/// The device's copy of a __device__ variable, by the host's. Null `symbol`s
/// and unknown ones give `InvalidSymbol`.
Code findSymbol(const char *call, const void *symbol, Span &span);
/// The kernel that a host stub launches.
Code findKernel(const char *call, const void *stub, const Kernel *&kernel);
/// Whether hipModuleGetFunction returned it, from a module that is still there.
bool isLoaded(const Kernel *kernel);
bool isValid(const Stream *stream);
HIP_CALL Code hipEventRecord(Event *event, Stream *stream);

/// Whether the code at `caller` was linked against HIP of that major version.
/// A few calls changed their meaning without changing their name.
bool isLinkedTo(const void *caller, int major);

/// Programs call HIP from constructors and destructors, so its state is made on
/// first use and never destroyed.
template <typename T>
T &state() {
  static T &instance = *new T;
  return instance;
}

template <typename T>
Code answer(T *output, std::type_identity_t<T> value) {
  if (!output)
    return finish(InvalidValue);
  *output = value;
  return finish(Success);
}

/// The one device's figures.
constexpr int processorCount = 4;
uint64_t memoryBytes();

} // namespace kiln::hip
