// lld registers every back end that LLVM was built with, and Polly, for
// link-time optimisation, which kiln never asks of it. Empty definitions keep
// them out of the worker.

#include "llvm/Plugins/PassPlugin.h"

// NOLINTBEGIN(readability-identifier-naming,misc-use-internal-linkage)
llvm::PassPluginLibraryInfo getPollyPluginInfo() { return {}; }

#define UNUSED_BACK_END(name)                                                  \
  extern "C" void LLVMInitialize##name##TargetInfo() {}                        \
  extern "C" void LLVMInitialize##name##Target() {}                            \
  extern "C" void LLVMInitialize##name##TargetMC() {}                          \
  extern "C" void LLVMInitialize##name##AsmPrinter() {}                        \
  extern "C" void LLVMInitialize##name##AsmParser() {}
#include "UnusedBackEnds.def"
// NOLINTEND(readability-identifier-naming,misc-use-internal-linkage)
