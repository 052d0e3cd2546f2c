// The fields are in "Kernel Descriptor" of LLVM's AMDGPU user guide.

#include "Rewrite/Descriptors.h"

#include "llvm/Support/AMDHSAKernelDescriptor.h"

using llvm::StringRef;
using llvm::support::endian::read32le;
using namespace llvm::amdhsa;

namespace kiln::rewrite {
namespace {

enum Chips : uint8_t {
  All,
  Gfx9On,
  Gfx10On,
  Gfx10And11,
  Gfx11,
  BeforeGfx12,
  Gfx12On,
  Gfx125,
  BeforeGfx125,
  WithWgp,
  SharedFile,
  Preloading,
  ArchitectedScratch,
  ManualScratch,
};

/// A directive that stands for some bits as they are.
struct Field {
  llvm::StringLiteral name;
  unsigned offset;
  uint32_t mask;
  Chips chips = All;
};

constexpr unsigned rsrc1 = COMPUTE_PGM_RSRC1_OFFSET;
constexpr unsigned rsrc2 = COMPUTE_PGM_RSRC2_OFFSET;
constexpr unsigned rsrc3 = COMPUTE_PGM_RSRC3_OFFSET;
/// Its upper half says which arguments to preload.
constexpr unsigned properties = KERNEL_CODE_PROPERTIES_OFFSET;

constexpr uint32_t bits(unsigned first, unsigned count = 1) {
  return ((uint64_t(1) << count) - 1) << first;
}
constexpr uint32_t vgprBlocks = bits(0, 6);
constexpr uint32_t sgprBlocks = bits(6, 4);
constexpr uint32_t accumulatorBlocks = bits(0, 6);
constexpr uint32_t flatScratchInit = bits(5);

constexpr Field fields[] = {
    {"group_segment_fixed_size", 0, bits(0, 32)},
    {"private_segment_fixed_size", 4, bits(0, 32)},
    {"kernarg_size", 8, bits(0, 32)},
    {"user_sgpr_count", rsrc2, bits(1, 5), BeforeGfx125},
    {"user_sgpr_count", rsrc2, bits(1, 6), Gfx125},
    {"user_sgpr_private_segment_buffer", properties, bits(0), ManualScratch},
    {"user_sgpr_dispatch_ptr", properties, bits(1)},
    {"user_sgpr_queue_ptr", properties, bits(2)},
    {"user_sgpr_kernarg_segment_ptr", properties, bits(3)},
    {"user_sgpr_dispatch_id", properties, bits(4)},
    {"user_sgpr_flat_scratch_init", properties, flatScratchInit, ManualScratch},
    {"user_sgpr_kernarg_preload_length", properties, bits(16, 7), Preloading},
    {"user_sgpr_kernarg_preload_offset", properties, bits(23, 9), Preloading},
    {"user_sgpr_private_segment_size", properties, bits(6)},
    {"wavefront_size32", properties, bits(10), Gfx10On},
    {"uses_dynamic_stack", properties, bits(11)},
    {"enable_private_segment", rsrc2, bits(0), ArchitectedScratch},
    {"system_sgpr_private_segment_wavefront_offset", rsrc2, bits(0),
     ManualScratch},
    {"system_sgpr_workgroup_id_x", rsrc2, bits(7)},
    {"system_sgpr_workgroup_id_y", rsrc2, bits(8)},
    {"system_sgpr_workgroup_id_z", rsrc2, bits(9)},
    {"system_sgpr_workgroup_info", rsrc2, bits(10)},
    {"system_vgpr_workitem_id", rsrc2, bits(11, 2)},
    {"named_barrier_count", rsrc3, bits(14, 3), Gfx125},
    {"float_round_mode_32", rsrc1, bits(12, 2)},
    {"float_round_mode_16_64", rsrc1, bits(14, 2)},
    {"float_denorm_mode_32", rsrc1, bits(16, 2)},
    {"float_denorm_mode_16_64", rsrc1, bits(18, 2)},
    {"dx10_clamp", rsrc1, bits(21), BeforeGfx12},
    {"ieee_mode", rsrc1, bits(23), BeforeGfx12},
    {"fp16_overflow", rsrc1, bits(26), Gfx9On},
    {"tg_split", rsrc3, bits(16), SharedFile},
    {"workgroup_processor_mode", rsrc1, bits(29), WithWgp},
    {"memory_ordered", rsrc1, bits(30), Gfx10On},
    {"forward_progress", rsrc1, bits(31), Gfx10On},
    {"shared_vgpr_count", rsrc3, bits(0, 4), Gfx10And11},
    {"inst_pref_size", rsrc3, bits(4, 6), Gfx11},
    {"inst_pref_size", rsrc3, bits(4, 8), Gfx12On},
    {"round_robin_scheduling", rsrc1, bits(21), Gfx12On},
    {"exception_fp_ieee_invalid_op", rsrc2, bits(24)},
    {"exception_fp_denorm_src", rsrc2, bits(25)},
    {"exception_fp_ieee_div_zero", rsrc2, bits(26)},
    {"exception_fp_ieee_overflow", rsrc2, bits(27)},
    {"exception_fp_ieee_underflow", rsrc2, bits(28)},
    {"exception_fp_ieee_inexact", rsrc2, bits(29)},
    {"exception_int_div_zero", rsrc2, bits(30)},
};

/// Directives, and the bits that they stand for.
struct Block {
  uint32_t take(unsigned offset, uint32_t mask) {
    covered[offset / 4] |= mask;
    return (read32le(descriptor.data() + offset) & mask) >>
           llvm::countr_zero(mask);
  }
  void add(StringRef name, uint32_t value) {
    directives.append("\t\t.amdhsa_").append(name);
    directives += " " + std::to_string(value) + "\n";
  }

  StringRef descriptor;
  std::string directives;
  std::array<uint32_t, descriptorSize / 4> covered = {};
};

} // namespace

static std::set<Chips> groupsOf(const Target &target,
                                const TrialAssembler &code) {
  unsigned generation = code.generation;
  const AmdFamily &family = target.amd->family;
  bool isGfx125 = generation == 12 && !family.hasWgp;
  bool architected = code.has("architected-flat-scratch");
  const std::pair<Chips, bool> memberships[] = {
      {All, true},
      {Gfx9On, generation >= 9},
      {Gfx10On, generation >= 10},
      {Gfx10And11, generation == 10 || generation == 11},
      {Gfx11, generation == 11},
      {generation < 12 ? BeforeGfx12 : Gfx12On, true},
      {isGfx125 ? Gfx125 : BeforeGfx125, true},
      {WithWgp, family.hasWgp},
      {SharedFile, family.accumulators == Accumulators::SharedFile},
      {Preloading, code.has("kernarg-preload")},
      {architected ? ArchitectedScratch : ManualScratch, true}};
  std::set<Chips> groups;
  for (auto [group, isMember] : memberships)
    if (isMember)
      groups.insert(group);
  return groups;
}

/// The allocation ends with VCC, the XNACK mask and the scratch address, and
/// the descriptor does not say which are there. Reserving what the code leaves
/// room for keeps an edit from taking their registers.
static void addSgprs(Block &block, const Target &target, bool manualScratch,
                     unsigned used) {
  constexpr unsigned addressable = 102;
  struct Reserve {
    bool vcc, scratch;
  };
  unsigned allocated = (block.take(rsrc1, sgprBlocks) + 1) * 8;
  bool xnack = target.amd->hasXnack() && target.xnack != false;
  auto special = [&](Reserve reserve) -> unsigned {
    if (reserve.scratch || !manualScratch)
      return 6;
    return xnack ? 4 : reserve.vcc * 2;
  };
  auto numbered = [&](Reserve reserve) {
    return std::min(allocated - special(reserve), addressable);
  };
  Reserve chosen{true, block.take(properties, flatScratchInit) != 0};
  for (Reserve other : {Reserve{true, false}, Reserve{false, false}})
    if (numbered(chosen) < used && numbered(other) >= used)
      chosen = other;
  if (numbered(chosen) + special(chosen) + 8 <= allocated)
    chosen = {true, true};
  block.add("next_free_sgpr", numbered(chosen));
  block.add("reserve_vcc", chosen.vcc);
  if (manualScratch)
    block.add("reserve_flat_scratch", chosen.scratch);
}

std::optional<DescriptorText> DescriptorSpeller::spell(StringRef descriptor,
                                                       unsigned waveSize,
                                                       unsigned usedSgprs) {
  const AmdFamily &family = target.amd->family;
  std::set<Chips> groups = groupsOf(target, assembler);
  Block block{descriptor};
  block.add("next_free_vgpr", (block.take(rsrc1, vgprBlocks) + 1) *
                                  family.vgprEncodingGranule * family.waveSize /
                                  waveSize);
  if (groups.contains(SharedFile))
    block.add("accum_offset", (block.take(rsrc3, accumulatorBlocks) + 1) * 4);
  if (family.allocatesSgprs())
    addSgprs(block, target, groups.contains(ManualScratch), usedSgprs);
  else
    block.add("next_free_sgpr", usedSgprs);
  for (const Field &field : fields)
    if (groups.contains(field.chips))
      block.add(field.name, block.take(field.offset, field.mask));

  auto [entry, isNew] = assembled.try_emplace(block.directives);
  if (isNew)
    entry->second =
        assembler.assemble("k:\n.rodata\n.amdhsa_kernel k\n" +
                               block.directives + ".end_amdhsa_kernel",
                           ".rodata");
  if (!entry->second)
    return std::nullopt;
  DescriptorText spelled{block.directives};
  for (unsigned offset = 0; offset < descriptorSize; offset += 4) {
    if (offset - descriptorEntryOffset < sizeof(uint64_t))
      continue;
    uint32_t word = read32le(descriptor.data() + offset);
    uint32_t made = read32le(&(*entry->second)[offset]);
    uint32_t extra = word & ~made & ~block.covered[offset / 4];
    if ((made | extra) != word)
      return std::nullopt;
    if (extra)
      spelled.extraBits[offset] = extra;
  }
  return spelled;
}

std::string spellDescriptorWords(StringRef descriptor, StringRef entry) {
  const std::map<unsigned, StringRef> names = {
      {0, "group_segment_fixed_size"},
      {4, "private_segment_fixed_size"},
      {8, "kernarg_size"},
      {rsrc3, "compute_pgm_rsrc3"},
      {rsrc1, "compute_pgm_rsrc1; bits 0-5: VGPR blocks - 1, 6-9: SGPR blocks"},
      {rsrc2, "compute_pgm_rsrc2"},
      {properties, "kernel_code_properties, kernarg_preload"}};
  std::string words;
  for (unsigned offset = 0; offset < descriptorSize; offset += 4) {
    auto name = names.find(offset);
    if (offset == descriptorEntryOffset)
      words += text("\t.quad {0}\n", entry);
    else if (offset != descriptorEntryOffset + 4)
      words +=
          text("\t.long {0:x8} ; {1}\n", read32le(descriptor.data() + offset),
               name == names.end() ? "reserved" : name->second);
  }
  return words;
}

} // namespace kiln::rewrite
