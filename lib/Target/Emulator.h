// The boundary between the runtime and the AMDGCN emulator, a module of the
// same build that is opened with `dlopen`. Each side has its own copy of LLVM,
// so no LLVM type crosses it.
#pragma once

#include "Target/LaunchReport.h"

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

namespace kiln::emulator {

/// In the folder of kiln's helpers.
constexpr const char *moduleFile = "emulator.so";

/// The most waves that a cooperative launch may have.
constexpr uint64_t maxResidentWaves = 16384;

enum class Stream : uint8_t { Output, Errors };
using Print = std::function<void(Stream, std::string_view)>;

struct Region {
  void *start = nullptr;
  size_t size = 0;
};

/// The order in which waves run.
enum class Order : uint8_t {
  /// Workgroups are spread over threads.
  Any,
  // These use one thread, so that each run is the same.
  Forward,
  /// The last wave of a workgroup goes first, and so does the last of some
  /// dozens of workgroups.
  Backward
};

/// An array in LDS, and the instructions that the source means to access it.
struct SharedArray {
  std::string name;
  uint32_t offset = 0, size = 0;
  std::vector<uint64_t> instructions;
};

struct Launch {
  /// As in the metadata, without ".kd".
  std::string_view kernel;
  /// Counts workgroups.
  std::array<uint32_t, 3> grid;
  std::array<uint32_t, 3> block;
  uint32_t dynamicSharedBytes = 0;
  /// All workgroups are resident at once, and may meet at grid-wide barriers.
  bool cooperative = false;
  /// The explicit arguments, at their offsets. The emulator adds the implicit
  /// ones.
  std::string_view arguments;
  unsigned threads = 1;
  /// 0 for no limit.
  double timeoutSeconds = 0;
  const std::atomic<bool> *cancelled = nullptr;
  Order order = Order::Any;
  /// Looks for races and the like. It needs a fixed order.
  bool sanitizes = false;
  std::span<const SharedArray> sharedArrays;
  bool profiles = false;
  /// Keeps what is overwritten. It needs a fixed order.
  bool keepsJournal = false;
  /// With a journal: an address whose last store is to be named, or 0.
  uint64_t watched = 0;
  /// The caller will undo the launch, so it faults at what cannot be undone.
  bool isRehearsal = false;
  /// The variables of another code object, to which arguments may point.
  std::span<const Region> borrowed;
  /// Takes what the kernel prints, on one thread at a time.
  Print print = [](Stream, std::string_view) {};
};

/// A loaded code object. It must not outlive its GPU.
class Executable {
public:
  virtual ~Executable() = default;
  virtual std::optional<Region> findVariable(std::string_view name) = 0;
  virtual std::vector<std::string> variableNames() const = 0;
  /// All of its code and data.
  virtual Region image() const = 0;
  /// Returns when the kernel has ended, or at its first fault.
  [[nodiscard]] virtual LaunchReport launch(const Launch &launch) = 0;
  /// The kernels for the caller to launch, with one work-item, after the load
  /// and before the unload.
  virtual const std::vector<std::string> &constructors() const = 0;
  virtual const std::vector<std::string> &destructors() const = 0;
};

/// One emulated GPU. Thread-safe. Device addresses are host addresses, and a
/// kernel may touch only mapped regions and its code object's own data.
class Gpu {
public:
  virtual ~Gpu() = default;
  virtual void map(Region region) = 0;
  virtual void unmap(void *start) = 0;
  /// Has launches that sanitize take all of a mapped region for never written.
  /// False if there is no memory to keep track of that.
  virtual bool markUnwritten(Region region) = 0;
  /// The host has filled `to`: from `from`, or with a value if that is null.
  virtual void noteCopy(Region to, const void *from) = 0;
  /// Copies `codeObject`, which the caller has checked to fit the target.
  /// Null, with `problem` set, on failure.
  virtual std::unique_ptr<Executable> load(std::string_view codeObject,
                                           std::string &problem) = 0;
};

/// The module's one export. `target` is a target ID. The caller owns the
/// result, which is null, with `problem` set, for a chip that is not covered.
using Open = Gpu *(const char *target, std::string &problem);
constexpr const char *openSymbol = "kilnOpenEmulator";

} // namespace kiln::emulator
