#include "Emulator/Faults.h"

using llvm::StringRef;

namespace kiln::emulator {

/// Whether the device library's grid barrier has followed the null pointer that
/// it is given if the launch is not cooperative.
static bool lacksGridRecord(const Wave &wave, Code &code) {
  // Work-item 0 goes to the counter or to the number of workgroups first.
  StringRef fault = wave.fault;
  if (wave.exec() != 1 || wave.bit != 1 ||
      !(fault.contains(" at 0x20, ") || fault.contains(" at 0x28, ")))
    return false;
  // The loop that polls tells it from a null pointer of the user's.
  constexpr unsigned reach = 500;
  const BoundInstruction *next = wave.instruction;
  for (unsigned step = 0; next && step < reach; ++step) {
    if (StringRef(next->decoded.text).starts_with("s_sleep"))
      return true;
    next = code.at(next->end);
  }
  return false;
}

void clarifyFault(const Dispatch &dispatch, Wave &wave) {
  if (wave.faultKind != LaunchFinding::OutOfBounds)
    return;
  if (!dispatch.host.grid && lacksGridRecord(wave, dispatch.code)) {
    wave.faultKind = LaunchFinding::Barrier;
    wave.fault = needsCooperativeLaunch;
  } else if (dispatch.lacksScratch &&
             StringRef(wave.fault).contains(" of scratch")) {
    wave.faultKind = LaunchFinding::Descriptor;
    wave.fault =
        text("uses scratch, but the kernel's descriptor has .amdhsa_{0} 0",
             dispatch.kernel.config.architectedScratch
                 ? "enable_private_segment"
                 : "system_sgpr_private_segment_wavefront_offset");
  }
}

/// The calling convention has the return address in s[30:31]. A function that
/// has made a call of its own has that call's there, so its caller is unknown.
static std::optional<CodePlace>
callerOf(const Dispatch &dispatch, const Wave &wave, const CodePlace &place) {
  constexpr unsigned returnAddress = 30;
  constexpr unsigned callBytes = 4;
  const BoundInstruction *call =
      dispatch.code.at(wave.pair(returnAddress) - wave.loadAddress - callBytes);
  if (!call || !StringRef(call->decoded.text).starts_with("s_swappc"))
    return std::nullopt;
  CodePlace caller = dispatch.object.placeOf(*call);
  auto functionOf = [](StringRef symbol) { return symbol.rsplit('+').first; };
  if (functionOf(caller.symbol) == functionOf(place.symbol))
    return std::nullopt;
  return caller;
}

LaunchFinding findingAt(const Dispatch &dispatch, const Wave &wave,
                        LaunchFinding::Kind kind, const std::string &problem,
                        const BoundInstruction *other) {
  LaunchFinding finding{kind, problem,
                        dispatch.object.placeOf(*wave.instruction)};
  // What concerns the whole wave is laid to its first active lane.
  finding.lane =
      wave.faultLane.value_or(wave.exec() ? std::countr_zero(wave.exec()) : 0);
  finding.caller = callerOf(dispatch, wave, finding.place);
  if (other)
    finding.related.push_back(dispatch.object.placeOf(*other));
  return finding;
}

} // namespace kiln::emulator
