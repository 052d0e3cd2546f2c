// What a host has to know of a kernel to launch it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace kiln {

struct KernelArgument {
  /// Equal for arguments that a host passes alike.
  std::string description;
  uint64_t size = 0;
  bool isPointer = false;
  bool isReadOnly = false;
  /// In the kernel's argument block; binaries only.
  uint64_t offset = 0;
  /// As OpenCL C source has it ("float*"), if the metadata says.
  std::string typeName;
  /// Of what a `local` pointer of OpenCL C points to; 0 for other arguments.
  uint64_t localAlignment = 0;

  bool operator==(const KernelArgument &other) const {
    return description == other.description;
  }
};

/// A kernel's name and explicit arguments, in the terms of one format. Only
/// signatures from the same kind of format can be compared.
struct KernelSignature {
  std::string name;
  std::vector<KernelArgument> arguments;
  /// The block size that it declares.
  std::optional<std::array<uint32_t, 3>> block;
  /// `block` is PTX's `.maxntid`, so a launch may have fewer threads.
  bool blockIsLimit = false;
  /// As in `KernelReport`.
  std::string alias;

  const std::string &launchName() const { return alias.empty() ? name : alias; }
};

} // namespace kiln
