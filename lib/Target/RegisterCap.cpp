#include "Target/RegisterCap.h"

namespace kiln {

static RegisterCap capByLaunchBound(const Target &target,
                                    const Demand &demand) {
  unsigned ofChip = mostRegisters(target, demand, demand.waveSize, 1);
  unsigned ofBound = mostRegisters(target, demand, demand.maxBlockSize, 1);
  // ptxas assumes no size of block that it has not been told.
  if (ofBound == ofChip || (target.nvidia && demand.recordedCap > ofBound))
    return {ofChip, RegisterCap::Chip, "the chip"};
  return {ofBound, RegisterCap::LaunchBound,
          text("the launch bound of {0} threads", demand.maxBlockSize)};
}

static void addAmdAttributes(const Target &target, const Demand &demand,
                             const KernelBounds &bounds, RegisterCap &cap) {
  if (unsigned most =
          mostRegisters(target, demand, demand.waveSize, bounds.minResident);
      most && most < cap.registers)
    cap = {most, RegisterCap::Attribute,
           text("the attribute amdgpu-waves-per-eu={0}", bounds.minResident)};
  // It counts VGPRs, and allows as many AGPRs.
  unsigned files =
      target.amd->family.accumulators == Accumulators::SharedFile ? 2 : 1;
  if (bounds.maxRegisters && bounds.maxRegisters * files < cap.registers)
    cap = {bounds.maxRegisters * files, RegisterCap::Attribute,
           text("the attribute amdgpu-num-vgpr={0}", bounds.maxRegisters)};
}

RegisterCap registerCapOf(const Target &target, const Demand &demand,
                          bool spills, const KernelBounds *bounds) {
  RegisterCap cap = capByLaunchBound(target, demand);
  if (target.amd && bounds) {
    addAmdAttributes(target, demand, *bounds, cap);
    return cap;
  }
  if (target.amd) {
    // Calls and -O0 make a kernel spill below its cap too.
    if (spills && !cap.isReachedBy(demand.registers))
      return {demand.registers, RegisterCap::NotRecorded,
              text("an attribute or option, perhaps; {0} allows {1}",
                   cap.reason, cap.registers)};
    return cap;
  }
  if (!demand.recordedCap || demand.recordedCap >= cap.registers)
    return cap;
  if (bounds && bounds->maxRegisters)
    return {demand.recordedCap, RegisterCap::Attribute,
            text("the attribute maxnreg={0}", bounds->maxRegisters)};
  if (bounds && bounds->minResident > 1)
    return {demand.recordedCap, RegisterCap::LaunchBound,
            text("the launch bound of {0} threads and {1} blocks per SM",
                 demand.maxBlockSize, bounds->minResident)};
  return {demand.recordedCap, RegisterCap::NotRecorded,
          "an attribute or option"};
}

} // namespace kiln
