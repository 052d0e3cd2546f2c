#pragma once

#include "Emulator/AddressSpace.h"
#include "Emulator/Code.h"
#include "Emulator/Host/ModuleNotes.h"
#include "Emulator/Pages.h"
#include "Target/Emulator.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/Support/AMDHSAKernelDescriptor.h"

namespace kiln {
class Elf;
} // namespace kiln

namespace kiln::emulator {

/// An argument that the runtime passes, such as "hidden_block_count_x".
struct ImplicitArgument {
  std::string kind;
  uint64_t offset;
  uint64_t size;
};

struct LoadedKernel {
  std::string name;
  llvm::amdhsa::kernel_descriptor_t descriptor;
  /// As in the code object.
  uint64_t descriptorAddress = 0;
  Config config;
  unsigned vectorRegisters = 0;
  uint64_t argumentBytes = 0;
  uint64_t maxBlockSize = 1024;
  bool usesDynamicStack = false;
  std::vector<ImplicitArgument> implicitArguments;
};

/// A code object in memory, as AMD's loader leaves it: segments placed, and
/// dynamic relocations applied. Thread-safe.
class LoadedObject {
public:
  static llvm::Expected<std::unique_ptr<LoadedObject>>
  load(llvm::StringRef bytes);

  uint64_t loadAddress() const { return addressOf(image.data()); }
  llvm::ArrayRef<AddressSpace::Range> ranges() const { return segments; }
  const LoadedKernel *findKernel(llvm::StringRef name) const;
  std::optional<Region> findVariable(llvm::StringRef name) const;
  std::vector<std::string> variableNames() const;
  CodePlace placeOf(const BoundInstruction &instruction) const;
  Code &codeFor(const LoadedKernel &kernel);

  Target target;
  const ModuleNotes &notes() const { return moduleNotes; }

private:
  llvm::Error placeSegments(const Elf &elf);
  llvm::Error relocate(const Elf &elf);
  llvm::Error readSymbols(const Elf &elf);
  llvm::Error addKernel(const Elf &elf, const Config &config,
                        llvm::StringRef symbol, uint64_t address);
  llvm::Error readMetadata(const Elf &elf);
  bool holds(uint64_t address, uint64_t size) const;

  Pages image;
  std::vector<AddressSpace::Range> segments;
  std::vector<Code::Segment> codeSegments;
  /// By the name of the descriptor's symbol.
  llvm::StringMap<LoadedKernel> kernels;
  llvm::StringMap<Region> variables;
  std::map<uint64_t, std::string> functions;
  std::mutex mutex;
  std::map<Config, Code> code;
  ModuleNotes moduleNotes;
};

} // namespace kiln::emulator
