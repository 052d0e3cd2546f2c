// What a finished binary says about its kernels, for either vendor.
#pragma once

#include "Job/Report.h"

namespace kiln {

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

/// For a kernel that spills, the next step is to lift what caps its registers.
void adviseOnSpills(const Target &target, KernelReport &kernel);

/// The figures of each kernel, with occupancy for the launch that `options`
/// describe.
std::vector<KernelReport> reportKernels(const Image &image,
                                        const Options &options);

} // namespace kiln
