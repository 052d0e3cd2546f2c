// The module's entry point, and the classes behind Target/Emulator.h.
#include "Emulator/Scheduler.h"
#include "Support/OutOfMemory.h"
#include "Support/Text.h"

#include <shared_mutex>

namespace kiln::emulator {
namespace {

class EmulatedMachine final : public Machine {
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
  }

  std::unique_ptr<Program> load(std::string_view codeObject,
                                std::string &problem) override;

  llvm::Error run(LoadedObject &object, const Launch &launch) {
    std::shared_lock running(launches);
    KILN_ASSIGN(std::unique_ptr<Dispatch> dispatch,
                Dispatch::prepare(object, launch, mappedRanges()));
    return runWorkgroups(*dispatch);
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
  std::shared_mutex launches;
};

class EmulatedProgram final : public Program {
public:
  EmulatedProgram(EmulatedMachine &machine,
                  std::unique_ptr<LoadedObject> object)
      : machine(machine), object(std::move(object)) {}

  std::optional<Region> findVariable(std::string_view name) override {
    return object->findVariable(name);
  }

  std::string launch(const Launch &launch) override {
    llvm::Error error =
        catchOutOfMemory([&] { return machine.run(*object, launch); });
    if (!error)
      return "";
    return printable(text("kernel '{0}': {1}", launch.kernel,
                          llvm::toString(std::move(error))));
  }

private:
  EmulatedMachine &machine;
  std::unique_ptr<LoadedObject> object;
};

} // namespace

std::unique_ptr<Program> EmulatedMachine::load(std::string_view codeObject,
                                               std::string &problem) {
  std::unique_ptr<LoadedObject> object;
  llvm::Error error = catchOutOfMemory(
      [&] { return LoadedObject::load(codeObject).moveInto(object); });
  if (!error)
    return std::make_unique<EmulatedProgram>(*this, std::move(object));
  problem = printable(llvm::toString(std::move(error)));
  return nullptr;
}

static llvm::Error checkCovered(llvm::StringRef id) {
  KILN_ASSIGN(Target target, Target::parse(id));
  return isaOf(target).takeError();
}

extern "C" [[gnu::visibility("default")]] Open kilnOpenEmulator;

Machine *kilnOpenEmulator(const char *target, std::string &problem) {
  if (llvm::Error error = checkCovered(target)) {
    problem = llvm::toString(std::move(error));
    return nullptr;
  }
  return new EmulatedMachine;
}

} // namespace kiln::emulator
