#pragma once

#include "Runtime/Checks/Reference.h"
#include "Support/Threads.h"

namespace kiln {

/// What one input holds for one device. Thread-safe.
class Module {
public:
  static llvm::Expected<std::unique_ptr<Module>>
  load(std::shared_ptr<Device> device, const LoadRequest &request);

  /// By the name that a runtime knows, else by symbol, else by source name.
  /// Each may follow "MODULE::".
  llvm::Expected<const Kernel *> findKernel(llvm::StringRef name) const;
  /// Only by the name that the vendor's runtime knows.
  llvm::Expected<const Kernel *> findAsDriverDoes(llvm::StringRef name) const;
  llvm::Expected<Span> findVariable(const std::string &name);
  /// `arguments` are as `Kernel::pack` lays them out.
  llvm::Error launch(const Kernel &kernel, const LaunchShape &shape,
                     llvm::StringRef arguments);
  /// Null for a binary that was loaded as it is.
  const Recipe *recipeOf(size_t image) const {
    return parts[image].recipe ? &*parts[image].recipe : nullptr;
  }

  /// One module to an image, in the same order.
  Report report;
  std::set<std::string> settledReplacements;
  std::vector<Kernel> kernels;
  /// Null unless its launches are verified.
  std::unique_ptr<Reference> reference;

private:
  struct Part {
    Blob binary;
    std::optional<Recipe> recipe;
    std::unique_ptr<LoadedImage> loaded;
  };

  /// A library has hundreds of images, so each waits for its first use.
  llvm::Expected<LoadedImage *> loaded(size_t image);
  std::string listKernels(llvm::ArrayRef<const Kernel *> some) const;

  std::string inputName;
  /// Before `parts`, so that it outlives them.
  std::shared_ptr<Device> device;
  ForkSafeMutex mutex;
  std::vector<Part> parts;
};

} // namespace kiln
