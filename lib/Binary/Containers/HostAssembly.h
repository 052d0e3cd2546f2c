// The x86-64 assembly that clang makes of a HIP or CUDA file's host side. It
// registers a bundle and its kernels with the runtime, and refers to that
// bundle by a symbol that holds a hash of the source: __hip_fatbin_HASH, and in
// kiln's CUDA assembly __cuda_fatbin_HASH.
#pragma once

#include "Job/Artifact.h"

namespace kiln {

struct HostInterface {
  Vendor vendor;
  std::string sourceHash;
  std::vector<std::string> kernels;
};

/// Nothing if the code registers no device code.
llvm::Expected<std::optional<HostInterface>>
readHostInterface(llvm::StringRef assembly);

/// clang gives CUDA's fatbin a private label. This has the code refer to a
/// symbol instead, as it does for HIP.
std::string referToCudaFatbin(llvm::StringRef assembly,
                              llvm::StringRef sourceHash);

/// Assembly that defines the symbol of `host` as the content of a file.
std::string bundleDefinition(const HostInterface &host,
                             llvm::StringRef bundlePath);

/// For HIP sources that were compiled as relocatable: assembly that makes the
/// bundle of `host` that of all `sourceHashes`, with one handle to it.
std::string sharedBundleDefinition(const HostInterface &host,
                                   llvm::ArrayRef<std::string> sourceHashes);

/// The hash of the source that device code came from; empty if it has none.
std::string sourceHashOf(const Artifact &deviceCode);
/// The symbol by which clang marks AMD code with the hash.
std::string hipSourceMark(llvm::StringRef sourceHash);
/// What marks PTX with it.
std::string ptxSourceComment(llvm::StringRef sourceHash);

} // namespace kiln
