#include "Binary/Containers/Iree.h"
#include "Binary/Nvidia/Ptx.h"
#include "Compile/Emit.h"
#include "Support/Text.h"

namespace kiln {

/// MLIR and IREE write a known block size as PTX's maximum, so that stands,
/// with its shape, unless `--block-size` asks for fewer threads.
static void applyBlockSizeToLimit(KernelSignature &kernel, const Unit &unit,
                                  Result &result) {
  std::optional<uint64_t> threads = unit.options.integer(Option::BlockSize);
  if (!threads || !kernel.block || !kernel.blockIsLimit)
    return;
  auto [x, y, z] = *kernel.block;
  uint64_t most = llvm::SaturatingMultiply<uint64_t>(uint64_t(x) * y, z);
  if (*threads < most)
    kernel.block = {static_cast<uint32_t>(*threads), 1, 1};
  else if (*threads > most)
    result.warn(text("'{0}' takes at most {1} threads, so it gets those and "
                     "not the {2} of --block-size",
                     kernel.name, most, *threads),
                unit.source.name);
}

static llvm::Error settleBlock(KernelSignature &kernel, const Built &built) {
  const Unit &unit = built.unit;
  if (auto threads = unit.options.integer(Option::BlockSize);
      threads && !kernel.block) {
    for (const KernelReport &report : built.outcome.report.kernels)
      if (report.name == kernel.name &&
          report.maxBlockSize.value_or(*threads) < *threads)
        return failIn(
            unit.source.name,
            "--block-size gives '{0}' {1} threads, but it takes at most {2}",
            kernel.name, *threads, report.maxBlockSize.value_or(0));
    kernel.block = {static_cast<uint32_t>(*threads), 1, 1};
  }
  if (kernel.block)
    return llvm::Error::success();
  Diagnostic diagnostic{
      .message =
          text("kernel '{0}' declares no workgroup size, which IREE needs; "
               "give it as "
               "llvmgpu_workgroup_size or known_block_size in MLIR, as {1} in "
               "LLVM IR, "
               "or with --block-size",
               kernel.name,
               unit.target.amd ? "!reqd_work_group_size" : "\"nvvm.reqntid\""),
      .file = inputLabel.str(),
      .anchors = {"@" + kernel.name}};
  attribute(diagnostic, unit.source);
  return fail(std::move(diagnostic));
}

static llvm::Error settleSharedMemory(IreeModule &module, const Unit &unit,
                                      Result &result) {
  std::optional<uint64_t> bytes = unit.options.integer(Option::DynamicShared);
  if (unit.target.amd) {
    // IREE's HIP runtime refuses an executable that asks for any.
    if (bytes > 0U)
      result.warn("IREE launches AMD kernels without dynamic shared memory, so "
                  "--dynamic-shared changes only the report",
                  unit.source.name);
    return llvm::Error::success();
  }
  if (!bytes && module.image.str().contains(".extern .shared"))
    result.warn("the code declares dynamic shared memory, but IREE will launch "
                "it with none; give the size with --dynamic-shared",
                unit.source.name);
  if (bytes > UINT32_MAX)
    return fail("an IREE executable cannot ask for {0} of --dynamic-shared",
                humanSize(bytes.value_or(0)));
  module.dynamicSharedBytes = bytes.value_or(0);
  return llvm::Error::success();
}

static llvm::Expected<IreeModule> moduleOf(const Built &built, Result &result) {
  IreeModule module;
  if (built.unit.target.nvidia) {
    module.image = built.product(Stage::Asm)->bytes;
    module.kernels = ptxSignatures(module.image.str());
  } else {
    module.image = built.product(Stage::Binary)->bytes;
    KILN_ASSIGN(Image image, readImage(*built.product(Stage::Binary)));
    module.kernels = signaturesOf(image);
  }
  for (KernelSignature &kernel : module.kernels) {
    applyBlockSizeToLimit(kernel, built.unit, result);
    KILN_TRY(settleBlock(kernel, built));
  }
  KILN_TRY(settleSharedMemory(module, built.unit, result));
  return module;
}

llvm::Expected<Blob> packageIreeRocm(const Contents &contents) {
  if (contents.device.size() > 1)
    return fail("iree-rocm holds one module for one target, but there are {0}",
                contents.device.size());
  KILN_ASSIGN(IreeModule module, moduleOf(contents.device[0], contents.result));
  return Blob(writeIreeRocm(module));
}

llvm::Expected<Blob> packageIree(const Contents &contents) {
  const Target &target = contents.device[0].unit.target;
  std::vector<IreeModule> modules;
  for (const Built &built : contents.device) {
    if (built.unit.target != target)
      return fail("an IREE executable is for one target, but both {0} and {1} "
                  "are built",
                  target.id(), built.unit.target.id());
    KILN_ASSIGN(modules.emplace_back(), moduleOf(built, contents.result));
    for (const KernelSignature &kernel : modules.back().kernels) {
      KILN_TRY(inFile(built.unit.source.name, checkIreeLimits(kernel)));
      if (!followsIreeConvention(kernel))
        contents.result.warn(
            text("IREE passes pointers and then 32-bit constants, so it cannot "
                 "launch '{0}' with the arguments that it has",
                 kernel.name),
            built.unit.source.name);
    }
  }
  return Blob(writeIreeExecutable(target.amd ? "HIP1" : "CDA1", modules));
}

} // namespace kiln
