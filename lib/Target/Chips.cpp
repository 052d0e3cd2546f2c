#include "Target/Chips.h"

#include "llvm/BinaryFormat/ELF.h"
#include "llvm/TargetParser/TargetParser.h"

using namespace llvm::ELF;

namespace kiln {

constexpr unsigned kib = 1024;
using enum Accumulators;

// RDNA 2 and later allocate LDS in 1024-byte blocks, although their
// descriptors count it in 512. GFX12.5's barriers are from AMD's CDNA5 manual;
// LLVM 22 takes it to have 16.
// clang-format off
//                                  wave waves VGPRs granules LDS    granule WGP
constexpr AmdFamily gcn3       {"GCN 3",    64, 10,  256,  4,  4,  64 * kib,  512};
constexpr AmdFamily gcn5       {"GCN 5",    64, 10,  256,  4,  4,  64 * kib,  512};
constexpr AmdFamily cdna1      {"CDNA 1",   64, 10,  256,  4,  4,  64 * kib,  512, false, OwnFile};
constexpr AmdFamily cdna2      {"CDNA 2",   64,  8,  512,  8,  8,  64 * kib,  512, false, SharedFile};
constexpr AmdFamily cdna3      {"CDNA 3",   64,  8,  512,  8,  8,  64 * kib,  512, false, SharedFile};
constexpr AmdFamily cdna4      {"CDNA 4",   64,  8,  512,  8,  8, 160 * kib, 1280, false, SharedFile};
constexpr AmdFamily rdna1      {"RDNA 1",   32, 20, 1024,  8,  8,  64 * kib,  512, true};
constexpr AmdFamily rdna2      {"RDNA 2",   32, 16, 1024, 16,  8,  64 * kib, 1024, true};
constexpr AmdFamily rdna3      {"RDNA 3",   32, 16, 1024, 16,  8,  64 * kib, 1024, true};
constexpr AmdFamily rdna3Large {"RDNA 3",   32, 16, 1536, 24,  8,  64 * kib, 1024, true};
constexpr AmdFamily rdna35     {"RDNA 3.5", 32, 16, 1024, 16,  8,  64 * kib, 1024, true};
constexpr AmdFamily rdna35Large{"RDNA 3.5", 32, 16, 1536, 24,  8,  64 * kib, 1024, true};
constexpr AmdFamily rdna4      {"RDNA 4",   32, 16, 1536, 24,  8,  64 * kib, 1024, true};
constexpr AmdFamily gfx125     {"GFX12.5",  32, 16, 1024, 16, 16, 320 * kib, 2048, false, None, 32, 64};
// clang-format on

constexpr AmdChip amdTable[] = {
    {"gfx803", EF_AMDGPU_MACH_AMDGCN_GFX803, gcn3},
    {"gfx805", EF_AMDGPU_MACH_AMDGCN_GFX805, gcn3},
    {"gfx810", EF_AMDGPU_MACH_AMDGCN_GFX810, gcn3},
    {"gfx900", EF_AMDGPU_MACH_AMDGCN_GFX900, gcn5},
    {"gfx902", EF_AMDGPU_MACH_AMDGCN_GFX902, gcn5},
    {"gfx904", EF_AMDGPU_MACH_AMDGCN_GFX904, gcn5},
    {"gfx906", EF_AMDGPU_MACH_AMDGCN_GFX906, gcn5},
    {"gfx908", EF_AMDGPU_MACH_AMDGCN_GFX908, cdna1},
    {"gfx909", EF_AMDGPU_MACH_AMDGCN_GFX909, gcn5},
    {"gfx90a", EF_AMDGPU_MACH_AMDGCN_GFX90A, cdna2},
    {"gfx90c", EF_AMDGPU_MACH_AMDGCN_GFX90C, gcn5},
    {"gfx942", EF_AMDGPU_MACH_AMDGCN_GFX942, cdna3},
    {"gfx950", EF_AMDGPU_MACH_AMDGCN_GFX950, cdna4},
    {"gfx1010", EF_AMDGPU_MACH_AMDGCN_GFX1010, rdna1},
    {"gfx1011", EF_AMDGPU_MACH_AMDGCN_GFX1011, rdna1},
    {"gfx1012", EF_AMDGPU_MACH_AMDGCN_GFX1012, rdna1},
    {"gfx1013", EF_AMDGPU_MACH_AMDGCN_GFX1013, rdna1},
    {"gfx1030", EF_AMDGPU_MACH_AMDGCN_GFX1030, rdna2},
    {"gfx1031", EF_AMDGPU_MACH_AMDGCN_GFX1031, rdna2},
    {"gfx1032", EF_AMDGPU_MACH_AMDGCN_GFX1032, rdna2},
    {"gfx1033", EF_AMDGPU_MACH_AMDGCN_GFX1033, rdna2},
    {"gfx1034", EF_AMDGPU_MACH_AMDGCN_GFX1034, rdna2},
    {"gfx1035", EF_AMDGPU_MACH_AMDGCN_GFX1035, rdna2},
    {"gfx1036", EF_AMDGPU_MACH_AMDGCN_GFX1036, rdna2},
    {"gfx1100", EF_AMDGPU_MACH_AMDGCN_GFX1100, rdna3Large},
    {"gfx1101", EF_AMDGPU_MACH_AMDGCN_GFX1101, rdna3Large},
    {"gfx1102", EF_AMDGPU_MACH_AMDGCN_GFX1102, rdna3},
    {"gfx1103", EF_AMDGPU_MACH_AMDGCN_GFX1103, rdna3},
    {"gfx1150", EF_AMDGPU_MACH_AMDGCN_GFX1150, rdna35},
    {"gfx1151", EF_AMDGPU_MACH_AMDGCN_GFX1151, rdna35Large},
    {"gfx1152", EF_AMDGPU_MACH_AMDGCN_GFX1152, rdna35},
    {"gfx1153", EF_AMDGPU_MACH_AMDGCN_GFX1153, rdna35},
    {"gfx1200", EF_AMDGPU_MACH_AMDGCN_GFX1200, rdna4},
    {"gfx1201", EF_AMDGPU_MACH_AMDGCN_GFX1201, rdna4},
    {"gfx1250", EF_AMDGPU_MACH_AMDGCN_GFX1250, gfx125},
    {"gfx1251", EF_AMDGPU_MACH_AMDGCN_GFX1251, gfx125},
    {"gfx9-generic", EF_AMDGPU_MACH_AMDGCN_GFX9_GENERIC, gcn5},
    {"gfx9-4-generic", EF_AMDGPU_MACH_AMDGCN_GFX9_4_GENERIC, cdna3},
    {"gfx10-1-generic", EF_AMDGPU_MACH_AMDGCN_GFX10_1_GENERIC, rdna1},
    {"gfx10-3-generic", EF_AMDGPU_MACH_AMDGCN_GFX10_3_GENERIC, rdna2},
    {"gfx11-generic", EF_AMDGPU_MACH_AMDGCN_GFX11_GENERIC, rdna3},
    {"gfx12-generic", EF_AMDGPU_MACH_AMDGCN_GFX12_GENERIC, rdna4},
};

// clang-format off
constexpr NvidiaChip nvidiaTable[] = {
    // sm family       PTX   a   f  warps blocks shared barriers
    { 50, "Maxwell",   40,  0,  0, 64, 32,  64},
    { 52, "Maxwell",   41,  0,  0, 64, 32,  96},
    { 53, "Maxwell",   42,  0,  0, 64, 32,  64},
    { 60, "Pascal",    50,  0,  0, 64, 32,  64},
    { 61, "Pascal",    50,  0,  0, 64, 32,  96},
    { 62, "Pascal",    50,  0,  0, 64, 32,  64},
    { 70, "Volta",     60,  0,  0, 64, 32,  96},
    { 72, "Volta",     61,  0,  0, 64, 32,  96},
    { 75, "Turing",    63,  0,  0, 32, 16,  64},
    { 80, "Ampere",    70,  0,  0, 64, 32, 164},
    { 86, "Ampere",    71,  0,  0, 48, 16, 100},
    { 87, "Ampere",    74,  0,  0, 48, 16, 164},
    { 88, "Ampere",    90,  0,  0, 48, 16, 100},
    { 89, "Ada",       78,  0,  0, 48, 24, 100},
    { 90, "Hopper",    78, 80,  0, 64, 32, 228, 64},
    {100, "Blackwell", 86, 86, 88, 64, 32, 228, 64},
    {101, "Blackwell", 86, 86, 88, 48, 24, 228, 24},
    {103, "Blackwell", 88, 88, 88, 64, 32, 228, 64},
    {110, "Blackwell", 90, 90, 90, 48, 24, 228, 24},
    {120, "Blackwell", 87, 87, 88, 48, 24, 100, 24},
    {121, "Blackwell", 88, 88, 88, 48, 24, 100, 24},
};
// clang-format on

llvm::ArrayRef<AmdChip> amdChips() { return amdTable; }
llvm::ArrayRef<NvidiaChip> nvidiaChips() { return nvidiaTable; }

static unsigned attributesOf(const AmdChip &chip) {
  return llvm::AMDGPU::getArchAttrAMDGCN(
      llvm::AMDGPU::parseArchAMDGCN(chip.name));
}

bool AmdChip::hasXnack() const {
  return attributesOf(*this) & llvm::AMDGPU::FEATURE_XNACK;
}

bool AmdChip::hasSramEcc() const {
  return attributesOf(*this) & llvm::AMDGPU::FEATURE_SRAMECC;
}

unsigned AmdChip::isaVersion() const {
  // The libraries name gfx942 here; LLVM names gfx940, which it has dropped.
  if (elfMachine == EF_AMDGPU_MACH_AMDGCN_GFX9_4_GENERIC)
    return 9402;
  llvm::AMDGPU::IsaVersion version = llvm::AMDGPU::getIsaVersion(name);
  return (version.Major * 1000) + (version.Minor * 100) + version.Stepping;
}

} // namespace kiln
