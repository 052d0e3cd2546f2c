// What a finished binary says about its kernels, for either vendor.
#pragma once

#include "Job/Report.h"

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

struct ImageKernel {
  /// Everything but occupancy, which depends on the launch.
  KernelReport report;
  KernelSignature signature;
  /// Unset if the binary lacks a figure that occupancy needs.
  std::optional<Demand> demand;
};

struct Image {
  Target target;
  std::vector<ImageKernel> kernels;
};

/// Reading the kernels' arguments takes about as long as all the rest.
enum class Detail : uint8_t { Figures, Arguments };

/// Reads an AMD code object or relocatable object, or a cubin.
llvm::Expected<Image> readImage(const Artifact &artifact,
                                Detail detail = Detail::Arguments);
llvm::Expected<Target> imageTarget(const Artifact &artifact);

std::vector<KernelSignature> signaturesOf(const Image &image);

/// The figures of each kernel, with occupancy for the launch that `options`
/// describe.
std::vector<KernelReport> reportKernels(const Image &image,
                                        const Options &options);

} // namespace kiln
