#include "Runtime/ProcessBoundGpu.h"

#include "Support/Threads.h"

#include <atomic>

namespace kiln {

/// The `forkGeneration` of the process that has opened a GPU.
static std::atomic<std::optional<unsigned>> owner;

static bool isInherited() {
  return owner.load().value_or(forkGeneration()) != forkGeneration();
}

static llvm::Error checkOwn() {
  if (isInherited())
    return fail("the GPU's driver was opened before this process was forked, "
                "and does not work in a child; fork first, or start a new "
                "program, as Python's 'spawn' method does");
  return llvm::Error::success();
}

namespace {

/// In a child, a destructor would call the driver too.
struct DeleteIfOwn {
  template <typename T>
  void operator()(T *object) const {
    if (!isInherited())
      delete object;
  }
};

class BoundImage final : public LoadedImage {
public:
  explicit BoundImage(std::unique_ptr<LoadedImage> image)
      : image(image.release()) {}

  std::optional<Span> findVariable(const std::string &name) override {
    return isInherited() ? std::nullopt : image->findVariable(name);
  }
  llvm::Error launch(const Kernel &kernel, const LaunchShape &shape,
                     llvm::StringRef arguments,
                     const std::atomic<bool> &cancelled) override {
    KILN_TRY(checkOwn());
    return image->launch(kernel, shape, arguments, cancelled);
  }

private:
  std::unique_ptr<LoadedImage, DeleteIfOwn> image;
};

class BoundGpu final : public Backend {
public:
  explicit BoundGpu(std::unique_ptr<Backend> opened)
      : Backend(*opened), gpu(opened.release()) {}

  llvm::Expected<std::unique_ptr<LoadedImage>>
  load(const Blob &binary) override {
    KILN_TRY(checkOwn());
    KILN_ASSIGN(std::unique_ptr<LoadedImage> image, gpu->load(binary));
    return std::make_unique<BoundImage>(std::move(image));
  }
  llvm::Expected<Address> allocate(size_t size) override {
    KILN_TRY(checkOwn());
    return gpu->allocate(size);
  }
  llvm::Error free(Address address) override {
    KILN_TRY(checkOwn());
    return gpu->free(address);
  }
  llvm::Error copyToDevice(Address to, const void *from, size_t size) override {
    KILN_TRY(checkOwn());
    return gpu->copyToDevice(to, from, size);
  }
  llvm::Error copyFromDevice(void *to, Address from, size_t size) override {
    KILN_TRY(checkOwn());
    return gpu->copyFromDevice(to, from, size);
  }
  llvm::Error synchronize() override {
    KILN_TRY(checkOwn());
    return gpu->synchronize();
  }

private:
  std::unique_ptr<Backend, DeleteIfOwn> gpu;
};

} // namespace

llvm::Expected<std::unique_ptr<Backend>> openForThisProcess(
    llvm::function_ref<llvm::Expected<std::unique_ptr<Backend>>()> open) {
  KILN_TRY(checkOwn());
  KILN_ASSIGN(std::unique_ptr<Backend> opened, open());
  owner = forkGeneration();
  return std::make_unique<BoundGpu>(std::move(opened));
}

} // namespace kiln
