// printf without calls to the host: OpenCL's, and HIP's under
// `-mprintf-kind=buffered`. A work-item takes room for a record by raising the
// buffer's first dword, up to its second, and the host prints all records when
// the launch has ended. LLVM's AMDGPUEmitPrintf.cpp and
// AMDGPUPrintfRuntimeBinding.cpp write the records.
#pragma once

#include "Emulator/AddressSpace.h"
#include "Emulator/Host/ModuleNotes.h"
#include "Emulator/Pages.h"
#include "Target/Emulator.h"

namespace kiln::emulator {

class PrintfBuffer {
public:
  static llvm::Expected<PrintfBuffer> create();

  /// What `hidden_printf_buffer` points to.
  AddressSpace::Range range() const;
  /// Prints what can be read. Fails if something cannot be, or was lost.
  llvm::Error printAll(const ModuleNotes &notes, const Print &print) const;

private:
  Pages pages;
};

} // namespace kiln::emulator
