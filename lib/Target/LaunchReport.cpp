#include "Target/LaunchReport.h"

#include "Support/Diagnostic.h"

namespace kiln::emulator {

std::string CodePlace::name() const {
  return text("`{0}` at {1:x}", instruction, address);
}

std::string CodePlace::describe() const {
  return symbol.empty() ? name() : text("{0} ({1})", name(), symbol);
}

} // namespace kiln::emulator
