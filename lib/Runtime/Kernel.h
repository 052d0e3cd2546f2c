// What a launch needs to know about a kernel, on any device.
#pragma once

#include "Binary/Image.h"

namespace kiln {

struct Parameter {
  enum class Kind : uint8_t { Value, Pointer, ValueOrPointer };

  uint64_t offset = 0;
  uint64_t size = 0;
  Kind kind = Kind::Value;
  /// Of the value, or of what is pointed to, as in "f32". Empty if unknown.
  std::string type;
  /// Set for a `local` pointer of OpenCL C, which is an offset in shared
  /// memory.
  uint64_t localAlignment = 0;
};

using Extent = std::array<uint32_t, 3>;

struct LaunchShape {
  /// Counts workgroups.
  Extent grid = {1, 1, 1};
  Extent block = {1, 1, 1};
  uint32_t dynamicSharedBytes = 0;
  /// All workgroups are resident at once, and may meet at grid-wide barriers.
  /// Only the emulator takes it.
  bool cooperative = false;
};

class Module;

struct Kernel {
  /// `irTypes` are the LLVM types of its arguments, if it was compiled here.
  Kernel(ImageKernel facts, Vendor vendor, llvm::ArrayRef<std::string> irTypes);

  const std::string &name() const { return facts.signature.name; }
  const std::string &launchName() const { return facts.signature.launchName(); }
  /// For messages: demangled and quoted.
  std::string shownName() const;
  /// Whether C++ source calls it `word`, with or without its scope, template
  /// arguments and parameters.
  bool isCalled(llvm::StringRef word) const;

  llvm::Error checkShape(const LaunchShape &shape) const;
  /// Lays out the bytes that each of `arguments` points to.
  llvm::Expected<std::string>
  pack(llvm::ArrayRef<const void *> arguments) const;
  uint64_t packedSize() const;

  ImageKernel facts;
  std::vector<Parameter> parameters;
  Module *module = nullptr;
  /// Which of the module's images holds it.
  size_t image = 0;
};

} // namespace kiln
