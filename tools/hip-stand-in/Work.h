// What a stream can be asked to do. A call describes its work and has it
// checked. The work is then done at once, or becomes a node of a graph.
#pragma once

#include "Memory.h"

#include <variant>

namespace kiln::hip {

struct Graph;
struct Reservation;

struct Launch {
  /// The host stub or hipFunction_t by which the program named the kernel.
  const void *function;
  std::weak_ptr<const Kernel> kernel;
  LaunchShape shape;
  std::string arguments;
  /// Kept only to be read back.
  int priority = 0;
};

/// hipMemcpyKind.
enum Direction : int {
  HostToHost,
  HostToDevice,
  DeviceToHost,
  DeviceToDevice,
  AnyDirection,
  DeviceToDeviceNoCu = 1024,
};

/// hipMemcpy3DParms.
struct CopyParameters {
  struct Side {
    void *array;
    size_t x, y, z;
    PitchedPointer memory;
  };
  Side from, to;
  Extent3D extent;
  int direction;
};

struct Copy {
  CopyParameters parameters;
  /// As it was when the copy was described.
  bool readsDevice = false, writesDevice = false;
};

/// hipMemsetParams. The width counts elements.
struct FillParameters {
  void *to;
  unsigned elementSize;
  size_t height, pitch;
  unsigned value;
  size_t width;
};

struct Fill {
  FillParameters parameters;
  size_t depth = 1, slicePitch = 0;
};

/// hipHostNodeParams.
struct HostCall {
  void (*function)(void *);
  void *data;
};

struct ChildGraph {
  std::shared_ptr<Graph> graph;
};

struct Nothing {};

struct EventWait {
  Event *event;
};

struct EventRecord {
  Event *event;
};

/// hipMemAllocNodeParams.
struct AllocationParameters {
  PoolProperties pool;
  const void *access;
  size_t accessCount, size;
  void *pointer;
};

struct Allocation {
  std::shared_ptr<Reservation> memory;
  AllocationParameters parameters;
};

struct Release {
  void *pointer;
};

/// In the order of hipGraphNodeType, which has two more before `Allocation`.
using Work = std::variant<Launch, Copy, Fill, HostCall, ChildGraph, Nothing,
                          EventWait, EventRecord, Allocation, Release>;

/// Work that can be done, or else the code of a failure that has been noted.
struct Checked {
  Checked(Code code) : code(code) {}
  template <std::convertible_to<Work> T>
  Checked(T given) : work(std::move(given)) {}

  Code code = Success;
  Work work = Nothing();
};

/// hipKernelNodeParams.
struct LaunchParameters {
  Dim3 block;
  void **extra;
  const void *function;
  Dim3 grid;
  void **arguments;
  unsigned sharedBytes;
};

/// HIP_MEMCPY3D. HIP 5 has `unsigned` for `Size`.
template <typename Size>
struct DriverCopy {
  struct Side {
    Size x, y, z, level;
    int memoryKind;
    void *host, *device, *array;
    Size pitch, height;
  };
  Side from, to;
  Size width, height, depth;
};

/// The function is a host stub or a hipFunction_t.
Checked launchOf(const char *call, const LaunchParameters *parameters,
                 bool isCooperative = false);
/// An error unless the device holds the launch's whole grid at once.
Code checkCooperative(const char *call, const Launch &launch);
Checked copyOf(const char *call, const CopyParameters *parameters);
Checked copyOf(const char *call, void *to, const void *from, size_t size,
               int direction);
/// `parameters` is a `DriverCopy` as the code at `caller` knows it.
Checked driverCopyOf(const char *call, const void *parameters,
                     const void *caller);
Checked copyToSymbol(const char *call, const void *symbol, const void *from,
                     size_t size, size_t offset, int direction);
Checked copyFromSymbol(const char *call, void *to, const void *symbol,
                       size_t size, size_t offset, int direction);
Checked fillOf(const char *call, const Fill &fill);
/// Chooses the allocation's address, and writes it to `parameters`.
Checked allocationOf(const char *call, AllocationParameters *parameters);
Checked releaseOf(const char *call, void *pointer);

Code perform(const char *call, const Launch &launch);
Code perform(const char *call, const Copy &copy);
Code perform(const char *call, const Fill &fill);
Code perform(const char *call, const EventRecord &record);
Code perform(const char *call, const Allocation &allocation);
Code perform(const char *call, const Release &release);
/// Any work but a child graph, whose nodes the caller has to go through.
Code performAny(const char *call, const Work &work);

/// Does the work, unless `stream` is being captured.
Code submit(const char *call, Stream *stream, Checked checked);
/// For the calls that take no stream, and wait for their work.
Code submitAndWait(const char *call, const Checked &checked);

/// Defines a call that waits for its `work`, and the Async form, which adds a
/// stream to the parameters that follow.
#define HIP_WITH_ASYNC(call, work, ...)                                        \
  HIP_CALL Code call(__VA_ARGS__) { return submitAndWait(__func__, work); }    \
  HIP_CALL Code call##Async(__VA_ARGS__, Stream *stream) {                     \
    return submit(__func__, stream, work);                                     \
  }

} // namespace kiln::hip
