#pragma once

#include "Emulator/Host/GridSync.h"
#include "Emulator/Host/HostCalls.h"
#include "Emulator/Host/PrintfBuffer.h"

namespace kiln::emulator {

/// What the runtime does for one launch while it runs. Each part is there only
/// if the launch can use it.
class HostServices {
public:
  HostServices(const Launch &launch, const ModuleNotes &notes, Heap &heap)
      : heap(heap), launch(launch), notes(notes) {}

  /// Sets up what an implicit argument such as "hidden_heap_v1" points to.
  /// Unset for other arguments; an empty range is a null pointer.
  llvm::Expected<std::optional<AddressSpace::Range>>
  provide(llvm::StringRef argument, U64 residentWaves);
  /// Prints what is left when the launch has ended.
  void finish(LaunchReport &report);

  Heap &heap;
  std::optional<GridSync> grid;
  std::optional<HostCalls> calls;

private:
  const Launch &launch;
  const ModuleNotes &notes;
  std::optional<PrintfBuffer> printfBuffer;
};

} // namespace kiln::emulator
