#include "Emulator/Dispatch.h"

#include "llvm/ADT/StringSwitch.h"

using llvm::StringRef;
using namespace llvm::amdhsa;

namespace kiln::emulator {

/// For a kernel whose use of the stack the compiler could not bound.
constexpr U64 dynamicStackBytes = 16 << 10;
constexpr U64 maxScratchBytes = 256 << 10;
constexpr U64 maxArgumentBytes = 1 << 20;

static void store(std::span<char> bytes, size_t offset, size_t size,
                  U64 value) {
  std::memcpy(&bytes[offset], &value, size);
}

llvm::Error Dispatch::measure() {
  U64 threads = 1;
  groupCount = 1;
  for (auto [groups, items] : llvm::zip(launch.grid, launch.block)) {
    if (groups == 0 || items == 0)
      return fail("the grid and the block must not be empty");
    if (U64(groups) * items > UINT32_MAX)
      return fail("the grid has more than 2^32 - 1 work-items along one axis");
    threads = llvm::SaturatingMultiply<U64>(threads, items);
    groupCount = llvm::SaturatingMultiply<U64>(groupCount, groups);
  }
  if (threads > kernel.maxBlockSize)
    return fail("the block has {0} work-items, but the kernel allows {1}",
                threads, kernel.maxBlockSize);
  blockSize = threads;
  wavesPerGroup = llvm::divideCeil(blockSize, kernel.config.waveSize);
  if (launch.cooperative && groupCount > maxResidentWaves / wavesPerGroup)
    return fail("a cooperative launch has room for {0} workgroups of this "
                "size, not {1}",
                maxResidentWaves / wavesPerGroup, groupCount);
  unsigned wanted =
      launch.order == Order::Any ? launch.threads : residentsInFixedOrder;
  residentGroups =
      launch.cooperative ? groupCount : std::clamp<U64>(wanted, 1, groupCount);

  const kernel_descriptor_t &descriptor = kernel.descriptor;
  sharedBytes = llvm::alignTo(
      U64(descriptor.group_segment_fixed_size) + launch.dynamicSharedBytes, 4);
  if (U64 limit = object.target.amd->family.ldsPerComputeUnit;
      sharedBytes > limit)
    return fail("the launch needs {0} bytes of LDS, but a workgroup has {1}",
                sharedBytes, limit);
  scratchBytes = llvm::alignTo(descriptor.private_segment_fixed_size, 4);
  if (scratchBytes > maxScratchBytes)
    return fail("the kernel needs {0} bytes of scratch for each work-item, but "
                "the most is {1}",
                scratchBytes, maxScratchBytes);
  if (kernel.usesDynamicStack)
    scratchBytes += dynamicStackBytes;
  if (!(descriptor.compute_pgm_rsrc2 &
        COMPUTE_PGM_RSRC2_ENABLE_PRIVATE_SEGMENT))
    lacksScratch = std::exchange(scratchBytes, 0) > 0;
  return llvm::Error::success();
}

static unsigned dimensionsOf(const Launch &launch) {
  auto uses = [&](int axis) {
    return launch.grid[axis] * launch.block[axis] > 1;
  };
  return uses(2) ? 3 : uses(1) ? 2 : 1;
}

std::optional<U64> Dispatch::implicitValue(StringRef kind) const {
  kind.consume_front("hidden_");
  unsigned axis = kind.ends_with("_y") ? 1 : kind.ends_with("_z") ? 2 : 0;
  return llvm::StringSwitch<std::optional<U64>>(kind)
      .StartsWith("block_count_", launch.grid[axis])
      .StartsWith("group_size_", launch.block[axis])
      .StartsWith("remainder_", 0)
      .StartsWith("global_offset_", 0)
      .Case("none", 0)
      .Case("grid_dims", dimensionsOf(launch))
      .Case("dynamic_lds_size", launch.dynamicSharedBytes)
      .Case("private_base", privateAperture)
      .Case("shared_base", sharedAperture)
      .Case("queue_ptr", addressOf(queue.data()))
      .Cases({"default_queue", "completion_action"}, U64(hostServicesAperture)
                                                         << 32)
      .Default(std::nullopt);
}

llvm::Error
Dispatch::writeArguments(std::vector<AddressSpace::Range> &buffers) {
  U64 size = std::max<U64>(kernel.argumentBytes, launch.arguments.size());
  if (size > maxArgumentBytes)
    return fail("the arguments take {0} bytes, but the most is {1}", size,
                maxArgumentBytes);
  // LLVM's loads may run on to the end of an aligned block.
  constexpr size_t alignment = 256;
  size = llvm::alignTo(std::max<U64>(size, 1), 64);
  argumentStorage.resize(size + alignment);
  arguments = {
      pointerTo(llvm::alignTo(addressOf(argumentStorage.data()), alignment)),
      size};
  llvm::copy(launch.arguments, arguments.begin());
  for (const ImplicitArgument &argument : kernel.implicitArguments) {
    KILN_ASSIGN(std::optional<AddressSpace::Range> provided,
                host.provide(argument.kind, residentGroups * wavesPerGroup));
    if (provided)
      buffers.push_back(*provided);
    std::optional<U64> value =
        provided ? provided->start : implicitValue(argument.kind);
    if (!value)
      return fail("the implicit argument {0} is not emulated", argument.kind);
    if (argument.offset > size || argument.size > size - argument.offset)
      return fail("the metadata puts {0} outside of the arguments",
                  argument.kind);
    store(arguments, argument.offset, std::min<U64>(argument.size, 8), *value);
  }
  return llvm::Error::success();
}

void Dispatch::writePacket() {
  constexpr unsigned kernelDispatch = 2;
  store(packet, 0, 2, kernelDispatch);
  store(packet, 2, 2, dimensionsOf(launch));
  for (unsigned axis = 0; axis < 3; ++axis) {
    store(packet, 4 + 2 * axis, 2, launch.block[axis]);
    store(packet, 12 + 4 * axis, 4, launch.grid[axis] * launch.block[axis]);
  }
  store(packet, 24, 4, scratchBytes);
  store(packet, 28, 4, sharedBytes);
  store(packet, 32, 8, object.loadAddress() + kernel.descriptorAddress);
  store(packet, 40, 8, addressOf(arguments.data()));
  store(queue, 64, 4, sharedAperture);
  store(queue, 68, 4, privateAperture);
}

void Dispatch::numberWorkItems() {
  unsigned lastAxis =
      std::min(2U, AMDHSA_BITS_GET(kernel.descriptor.compute_pgm_rsrc2,
                                   COMPUTE_PGM_RSRC2_ENABLE_VGPR_WORKITEM_ID));
  bool packed = kernel.config.packedWorkItemIds;
  idRegisters = packed ? 1 : lastAxis + 1;
  workItemIds.resize(wavesPerGroup * idRegisters, Row{});
  for (unsigned item = 0; item < blockSize; ++item) {
    Row *rows = &workItemIds[item / kernel.config.waveSize * idRegisters];
    unsigned rest = item;
    for (unsigned axis = 0; axis <= lastAxis; ++axis) {
      U32 id = rest % launch.block[axis];
      rest /= launch.block[axis];
      rows[packed ? 0 : axis][item % kernel.config.waveSize] |=
          packed ? id << 10 * axis : id;
    }
  }
}

llvm::Expected<std::unique_ptr<Dispatch>>
Dispatch::prepare(LoadedObject &object, const Launch &launch,
                  HostServices &host, WrittenMemory &written,
                  std::vector<AddressSpace::Range> buffers) {
  const LoadedKernel *kernel = object.findKernel(launch.kernel);
  if (!kernel)
    return fail("the code object has no such kernel");
  auto dispatch =
      std::make_unique<Dispatch>(object, *kernel, launch, host, written);
  KILN_TRY(dispatch->measure());
  if (U64 groups = dispatch->groupCount; launch.cooperative)
    host.grid.emplace(groups, groups * dispatch->blockSize);
  KILN_TRY(dispatch->writeArguments(buffers));
  dispatch->writePacket();
  dispatch->numberWorkItems();

  U64 entry = kernel->descriptorAddress +
              kernel->descriptor.kernel_code_entry_byte_offset;
  // Those bytes load the arguments on firmware that cannot preload them.
  if (kernel->descriptor.kernarg_preload & KERNARG_PRELOAD_SPEC_LENGTH)
    entry += 256;
  dispatch->entry = dispatch->code.at(entry);
  if (!dispatch->entry)
    return fail("the kernel starts at {0:x}, where there is no code", entry);

  llvm::append_range(buffers, object.ranges());
  for (Region region : launch.borrowed)
    buffers.push_back({addressOf(region.start), region.size, true, "variable"});
  auto addConstant = [&](std::span<char> bytes, const char *name) {
    buffers.push_back({addressOf(bytes.data()), bytes.size(), false, name});
  };
  addConstant(dispatch->arguments, "block of kernel arguments");
  addConstant(dispatch->packet, "dispatch packet");
  addConstant(dispatch->queue, "queue");
  dispatch->global = AddressSpace(std::move(buffers), &host.heap);
  return dispatch;
}

} // namespace kiln::emulator
