// A HIP runtime with one device, the emulator. Every call has done its work
// when it returns, unless its stream is being captured into a graph.
#pragma once

#include "Runtime/EmulatedGpu.h"
#include "Runtime/HostedProgram.h"
#include "Support/Files.h"

/// Defines a call of HIP's.
#define HIP_CALL extern "C" __attribute__((visibility("default")))
/// For a call that only adds arguments which make no difference here, such as
/// flags. The calling convention lets a function ignore its last arguments.
#define HIP_ALIAS(name, call)                                                  \
  HIP_CALL decltype(call)(name) __attribute__((alias(#call)))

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
/// Keeps the kernel's module alive.
using KernelRef = std::shared_ptr<const Kernel>;

/// Notes a call's outcome for hipGetLastError, and returns it.
Code finish(Code code);
/// The same, after saying on standard error why `call` failed.
Code finish(const char *call, Code code, llvm::Error reason);
/// The same, for a failure whose reason is formatted here.
template <typename... Values>
Code refuse(const char *call, Code code, const char *format,
            const Values &...values) {
  return finish(call, code, fail(format, values...));
}
/// Success, or the fault that an earlier launch ended in.
Code pendingFault();
/// Like a GPU, the device is of no use from now until a reset.
Code poison(const char *call, Code code, llvm::Error reason);
void clearFault();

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
Code findKernel(const char *call, const void *stub, KernelRef &kernel);
/// The kernel of a hipFunction_t. Null unless its module is still loaded.
KernelRef findFunction(const void *handle);
/// How many workgroups of the kernel a multiprocessor holds at once.
int activeBlocks(const Kernel &kernel, int blockSize, size_t sharedBytes);
uint64_t dynamicSharedLimit(const Kernel &kernel);

bool isValid(const Stream *stream);
bool isValid(const Event *event);
/// Whether it is null or hipStreamLegacy.
inline bool isLegacy(const Stream *stream) { return addressOf(stream) <= 1; }
/// hipStreamPerThread.
inline Stream *perThreadStream() { return static_cast<Stream *>(pointerTo(2)); }
/// Whether it synchronises with the legacy stream.
bool isBlocking(const Stream *stream);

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
