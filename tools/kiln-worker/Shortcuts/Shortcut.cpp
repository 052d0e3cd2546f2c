#include "Shortcut.h"

#include "llvm/Support/CommandLine.h"

namespace kiln {

Shortcuts shortcuts = Shortcuts::On;

// A worker serves one set of --mllvm options all its life, so the mode may
// outlast a reset of this option.
static llvm::cl::opt<Shortcuts>
    option("kiln-shortcuts", llvm::cl::ReallyHidden,
           llvm::cl::values(clEnumValN(Shortcuts::On, "on", ""),
                            clEnumValN(Shortcuts::Off, "off", ""),
                            clEnumValN(Shortcuts::Check, "check", "")),
           llvm::cl::callback([](const Shortcuts &mode) { shortcuts = mode; }));

void requireAgreement(bool agrees, const char *name) {
  if (!agrees)
    llvm::reportFatalInternalError(llvm::Twine("kiln's shortcut for ") + name +
                                   " differs from LLVM");
}

} // namespace kiln
