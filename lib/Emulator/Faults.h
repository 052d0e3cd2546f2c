// What the emulator can add to a fault, once a wave has stopped at it.
#pragma once

#include "Emulator/Dispatch.h"

namespace kiln::emulator {

/// Where an access is out of bounds only because of how the kernel was declared
/// or launched, makes `wave`'s fault say that instead.
void clarifyFault(const Dispatch &dispatch, Wave &wave);

/// All of a finding but its workgroup and wave. `other` may be null.
LaunchFinding findingAt(const Dispatch &dispatch, const Wave &wave,
                        LaunchFinding::Kind kind, const std::string &problem,
                        const BoundInstruction *other);

} // namespace kiln::emulator
