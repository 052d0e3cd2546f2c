// The registers with which a wave starts: "Initial Kernel Execution State" in
// LLVM's "User Guide for AMDGPU Backend".
#include "Emulator/Dispatch.h"

using namespace llvm::amdhsa;

namespace kiln::emulator {

void Dispatch::setUserRegisters(Wave &wave) const {
  const kernel_descriptor_t &descriptor = kernel.descriptor;
  U32 *next = wave.scalars.data();
  auto add = [&](U32 property, U64 value, unsigned count = 2) {
    if (!(descriptor.kernel_code_properties & property))
      return;
    std::memcpy(next, &value, count * sizeof(U32));
    next += count;
  };
  U64 scratch = addressOf(wave.scratch.data());
  // A buffer resource that is swizzled, with the lane as the index.
  constexpr U64 swizzled = U64(1) << 63;
  U64 indexing = 1 << 23 | (wave.laneCount == 64 ? 3 : 2) << 21;
  add(KERNEL_CODE_PROPERTY_ENABLE_SGPR_PRIVATE_SEGMENT_BUFFER,
      scratch | swizzled);
  add(KERNEL_CODE_PROPERTY_ENABLE_SGPR_PRIVATE_SEGMENT_BUFFER,
      indexing << 32 | UINT32_MAX);
  add(KERNEL_CODE_PROPERTY_ENABLE_SGPR_DISPATCH_PTR, addressOf(packet.data()));
  add(KERNEL_CODE_PROPERTY_ENABLE_SGPR_QUEUE_PTR, addressOf(queue.data()));
  add(KERNEL_CODE_PROPERTY_ENABLE_SGPR_KERNARG_SEGMENT_PTR,
      addressOf(arguments.data()));
  add(KERNEL_CODE_PROPERTY_ENABLE_SGPR_DISPATCH_ID, 0);
  add(KERNEL_CODE_PROPERTY_ENABLE_SGPR_FLAT_SCRATCH_INIT, scratch);
  add(KERNEL_CODE_PROPERTY_ENABLE_SGPR_PRIVATE_SEGMENT_SIZE, scratchBytes, 1);
  if (kernel.config.architectedScratch)
    wave.write(Operand::scalar(sgpr::flatScratch, 2), scratch);

  size_t first =
      AMDHSA_BITS_GET(descriptor.kernarg_preload, KERNARG_PRELOAD_SPEC_OFFSET);
  size_t count =
      AMDHSA_BITS_GET(descriptor.kernarg_preload, KERNARG_PRELOAD_SPEC_LENGTH);
  size_t end =
      std::min(first + std::min<size_t>(count, 32), arguments.size() / 4);
  if (first < end)
    std::memcpy(next, &arguments[4 * first], 4 * (end - first));
}

static U32 initialMode(U32 rsrc1, const isa::Dialect &dialect) {
  U32 value = rsrc1 >> COMPUTE_PGM_RSRC1_FLOAT_ROUND_MODE_32_SHIFT & 0xff;
  if (rsrc1 & COMPUTE_PGM_RSRC1_GFX9_PLUS_FP16_OVFL)
    value |= mode::halfOverflow;
  if (!dialect.hasIeeeMode)
    return value;
  if (rsrc1 & COMPUTE_PGM_RSRC1_GFX6_GFX11_ENABLE_DX10_CLAMP)
    value |= mode::dx10Clamp;
  if (rsrc1 & COMPUTE_PGM_RSRC1_GFX6_GFX11_ENABLE_IEEE_MODE)
    value |= mode::ieee;
  return value;
}

/// "Compute Shader (CS)" in the RDNA 4 manual.
static void setTrapRegisters(Wave &wave, U32 rsrc2,
                             const std::array<U32, 3> &group, unsigned index) {
  U32 *ttmp = &wave.scalars[sgpr::firstTrapTemporary];
  bool hasZ = rsrc2 & COMPUTE_PGM_RSRC2_ENABLE_SGPR_WORKGROUP_ID_Z;
  bool hasY = hasZ || rsrc2 & COMPUTE_PGM_RSRC2_ENABLE_SGPR_WORKGROUP_ID_Y;
  if (hasY)
    ttmp[7] = (hasZ ? group[2] << 16 : 0) | U16(group[1]);
  ttmp[8] = U32(hasY) << 30 | index << 25;
  ttmp[9] = group[0];
}

void Dispatch::start(Wave &wave, const std::array<U32, 3> &group,
                     unsigned index) const {
  wave.state = Wave::Running;
  wave.instruction = entry;
  wave.laneCount = kernel.config.waveSize;
  const isa::Dialect &dialect = kernel.config.dialect();
  wave.mode = initialMode(kernel.descriptor.compute_pgm_rsrc1, dialect);
  wave.loadAddress = object.loadAddress();
  wave.global = &global;
  wave.pending.reset(kernel.config);

  wave.scalars.fill(uninitialized);
  wave.setScc(false);
  wave.scalars[sgpr::m0] = 0;
  unsigned active =
      std::min(wave.laneCount, blockSize - index * wave.laneCount);
  wave.write(Operand::scalar(sgpr::exec, 2), lowBits(active));
  setUserRegisters(wave);
  U32 rsrc2 = kernel.descriptor.compute_pgm_rsrc2;
  U32 *next = &wave.scalars[AMDHSA_BITS_GET(
      rsrc2, COMPUTE_PGM_RSRC2_GFX6_GFX120_USER_SGPR_COUNT)];
  if (dialect.hasIdsInTrapRegisters)
    setTrapRegisters(wave, rsrc2, group, index);
  else
    for (unsigned axis = 0; axis < 3; ++axis)
      if (rsrc2 & COMPUTE_PGM_RSRC2_ENABLE_SGPR_WORKGROUP_ID_X << axis)
        *next++ = group[axis];
  if (rsrc2 & COMPUTE_PGM_RSRC2_ENABLE_SGPR_WORKGROUP_INFO)
    *next++ = U32(index == 0) << 31 | wavesPerGroup |
              (dialect.numbersWaves ? index << 20 : 0);
  // The wave's offset into scratch: each has a base of its own instead.
  if (rsrc2 & COMPUTE_PGM_RSRC2_ENABLE_PRIVATE_SEGMENT &&
      !kernel.config.architectedScratch)
    *next = 0;

  std::copy_n(&workItemIds[index * idRegisters], idRegisters,
              wave.vectors.begin());
  for (Row &row : wave.vectors.subspan(idRegisters))
    row.broadcast(uninitialized, wave.laneCount);
}

} // namespace kiln::emulator
