#include "Emulator/Checks/Sanitizer.h"

#include "Emulator/Checks/BarrierCheck.h"
#include "Emulator/Checks/Races/RaceCheck.h"
#include "Emulator/Checks/Unwritten/UnwrittenCheck.h"
#include "Support/Text.h"

namespace kiln::emulator {
namespace {

class Sanitizer final : public Observer {
public:
  explicit Sanitizer(const Dispatch &dispatch);

  void start(unsigned unit, U64 group) override {
    steps.start(unit, group);
    barriers[unit].emplace(group, dispatch.wavesPerGroup);
    races.start(unit);
    unwritten.start(unit);
  }
  void end(unsigned unit) override { barriers[unit]->judge(findings); }
  void before(Wave &wave) override;
  void access(const SeenAccess &seen) override;
  void addTo(LaunchReport &report) override { findings.addTo(report); }

private:
  void checkArray(const Step &step, const Transfer &transfer, bool reads);

  const Dispatch &dispatch;
  Steps steps;
  Findings findings;
  RaceCheck races;
  UnwrittenCheck unwritten;
  std::vector<std::optional<BarrierCheck>> barriers;
  /// By the address of an instruction.
  llvm::DenseMap<U64, const SharedArray *> arrays;
};

} // namespace

Sanitizer::Sanitizer(const Dispatch &dispatch)
    : dispatch(dispatch), steps(dispatch), findings(dispatch),
      races(dispatch, findings), unwritten(dispatch, findings),
      barriers(dispatch.residentGroups) {
  for (const SharedArray &array : dispatch.launch.sharedArrays)
    for (U64 address : array.instructions)
      arrays[address] = &array;
}

void Sanitizer::before(Wave &wave) {
  Step step = steps.of(wave);
  findings.advance();
  if (wave.instruction->decoded.kind == isa::Instruction::Barrier)
    barriers[wave.unit]->arrive(step);
  races.before(step);
  unwritten.before(step);
  steps.follow(wave);
}

void Sanitizer::checkArray(const Step &step, const Transfer &transfer,
                           bool reads) {
  const BoundInstruction &instruction = *step.site.instruction;
  const SharedArray *array = arrays.lookup(instruction.address);
  if (!array)
    return;
  // LLVM may round a load up to a size that exists.
  U32 needed = reads ? transfer.size / 2 + 1 : transfer.size;
  if (reads && transfer.size <= 4)
    needed = 1;
  U32 last = array->size - std::min(needed, array->size);
  Row isOutside;
  for (size_t lane = 0; lane < step.wave.laneCount; ++lane)
    isOutside[lane] = transfer.offsets[lane] - array->offset > last;
  U64 outside = collectMask(isOutside, step.wave.laneCount) & transfer.lanes;
  // It also joins accesses to two arrays into one instruction.
  if (!outside ||
      (outside == transfer.lanes && (instruction.decoded.isNamed("READ2") ||
                                     instruction.decoded.isNamed("WRITE2"))))
    return;
  unsigned lane = std::countr_zero(outside);
  U32 offset = transfer.offsets[lane];
  findings.add(LaunchFinding::OutOfBounds, step.witness(lane), {}, [&](auto &) {
    std::string message = text(
        "out of bounds: {0} {1} at offset {2} of '{3}', which has {4} in "
        "LDS",
        reads ? "reads" : "writes", countOf(transfer.size, "byte"),
        I32(offset - array->offset), array->name, countOf(array->size, "byte"));
    for (const SharedArray &other : dispatch.launch.sharedArrays)
      if (&other != array && offset - other.offset < other.size)
        message += text("; that is in '{0}'", other.name);
    return message;
  });
}

void Sanitizer::access(const SeenAccess &seen) {
  Step step = steps.of(seen.access.wave);
  for (const Transfer &transfer : seen.transfers)
    if (transfer.memory == Memory::Shared)
      checkArray(step, transfer, seen.access.kind == Access::Load);
  races.access(step, seen);
  unwritten.access(step, seen);
}

std::unique_ptr<Observer> makeSanitizer(const Dispatch &dispatch) {
  return std::make_unique<Sanitizer>(dispatch);
}

} // namespace kiln::emulator
