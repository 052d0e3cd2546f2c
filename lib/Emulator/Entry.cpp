// The module's entry point, and the classes behind Target/Emulator.h.
#include "Emulator/Scheduler.h"
#include "Support/OutOfMemory.h"
#include "Support/Text.h"

#include <shared_mutex>

namespace kiln::emulator {
namespace {

class GpuOnHost final : public Gpu {
public:
  void map(Region region) override {
    std::scoped_lock lock(mutex);
    buffers[addressOf(region.start)] = region.size;
  }

  void unmap(void *start) override {
    {
      std::scoped_lock lock(mutex);
      buffers.erase(addressOf(start));
    }
    // The caller is about to free what a running kernel may still touch.
    std::scoped_lock idle(launches);
    written.remove(start);
  }

  bool markUnwritten(Region region) override { return written.add(region); }
  void noteCopy(Region to, const void *from) override {
    written.noteCopy(to, from);
  }

  std::unique_ptr<Executable> load(std::string_view codeObject,
                                   std::string &problem) override;

  llvm::Error run(LoadedObject &object, const Launch &launch,
                  LaunchReport &report) {
    if (std::unique_lock idle{launches, std::try_to_lock})
      heap.forgetFreed();
    std::shared_lock running(launches);
    HostServices host(launch, object.notes(), heap);
    KILN_ASSIGN(
        std::unique_ptr<Dispatch> dispatch,
        Dispatch::prepare(object, launch, host, written, mappedRanges()));
    report = runWorkgroups(*dispatch);
    host.finish(report);
    return llvm::Error::success();
  }

private:
  std::vector<AddressSpace::Range> mappedRanges() {
    std::scoped_lock lock(mutex);
    std::vector<AddressSpace::Range> ranges;
    ranges.reserve(buffers.size());
    for (auto [start, size] : buffers)
      ranges.push_back({start, size});
    return ranges;
  }

  std::mutex mutex;
  std::map<uint64_t, uint64_t> buffers;
  Heap heap;
  WrittenMemory written;
  std::shared_mutex launches;
};

class ExecutableOnHost final : public Executable {
public:
  ExecutableOnHost(GpuOnHost &gpu, std::unique_ptr<LoadedObject> object)
      : gpu(gpu), object(std::move(object)) {}

  std::optional<Region> findVariable(std::string_view name) override {
    return object->findVariable(name);
  }

  std::vector<std::string> variableNames() const override {
    return object->variableNames();
  }
  Region image() const override {
    const AddressSpace::Range &last = object->ranges().back();
    return {pointerTo(object->loadAddress()),
            last.start + last.size - object->loadAddress()};
  }

  LaunchReport launch(const Launch &launch) override {
    LaunchReport report;
    if (llvm::Error error =
            catchOutOfMemory([&] { return gpu.run(*object, launch, report); }))
      report.refusal = llvm::toString(std::move(error));
    return report;
  }

  const std::vector<std::string> &constructors() const override {
    return object->notes().constructors;
  }
  const std::vector<std::string> &destructors() const override {
    return object->notes().destructors;
  }

private:
  GpuOnHost &gpu;
  std::unique_ptr<LoadedObject> object;
};

} // namespace

std::unique_ptr<Executable> GpuOnHost::load(std::string_view codeObject,
                                            std::string &problem) {
  std::unique_ptr<LoadedObject> object;
  llvm::Error error = catchOutOfMemory(
      [&] { return LoadedObject::load(codeObject).moveInto(object); });
  if (!error)
    return std::make_unique<ExecutableOnHost>(*this, std::move(object));
  problem = printable(llvm::toString(std::move(error)));
  return nullptr;
}

static llvm::Error checkCovered(llvm::StringRef id) {
  KILN_ASSIGN(Target target, Target::parse(id));
  return Config::of(target).takeError();
}

extern "C" [[gnu::visibility("default")]] Open kilnOpenEmulator;

Gpu *kilnOpenEmulator(const char *target, std::string &problem) {
  if (llvm::Error error = checkCovered(target)) {
    problem = llvm::toString(std::move(error));
    return nullptr;
  }
  return new GpuOnHost;
}

} // namespace kiln::emulator
