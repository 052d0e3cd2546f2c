#include "Emulator/Host/HostServices.h"

namespace kiln::emulator {

llvm::Expected<std::optional<AddressSpace::Range>>
HostServices::provide(llvm::StringRef argument, U64 residentWaves) {
  if (argument == "hidden_multigrid_sync_arg")
    return grid ? grid->record() : AddressSpace::Range();
  if (argument == "hidden_heap_v1")
    return heap.books();
  if (argument == "hidden_hostcall_buffer") {
    if (!calls) {
      KILN_ASSIGN(HostCallBuffer buffer, HostCallBuffer::create(residentWaves));
      calls.emplace(std::move(buffer), heap, launch);
    }
    return calls->range();
  }
  if (argument == "hidden_printf_buffer") {
    if (!printfBuffer)
      KILN_TRY(PrintfBuffer::create().moveInto(printfBuffer));
    return printfBuffer->range();
  }
  return std::nullopt;
}

void HostServices::finish(LaunchReport &report) {
  bool hasEnded = !report.fault && report.refusal.empty();
  if (printfBuffer) {
    std::string problem =
        llvm::toString(printfBuffer->printAll(notes, launch.print));
    if (hasEnded)
      report.refusal = problem;
  }
  if (calls)
    calls->releaseAll(report.fault ? report.fault->message : "");
}

} // namespace kiln::emulator
