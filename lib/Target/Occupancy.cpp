// A block is resident with all of its waves or not at all. So each resource is
// first turned into the whole blocks that it has room for, and the least of
// those into waves.

#include "Target/Occupancy.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MathExtras.h"

using llvm::alignTo;
using llvm::divideCeil;
using llvm::Twine;

namespace kiln {

llvm::StringRef limitName(Limit limit) {
  constexpr llvm::StringRef names[] = {"registers", "sgprs", "shared",
                                       "block_size"};
  return names[static_cast<size_t>(limit)];
}

namespace {
constexpr uint64_t unlimited = 1 << 20;

/// The blocks that each resource would allow by itself.
struct Bounds {
  uint64_t wavesPerBlock;
  /// How many SIMDs share those blocks. NVIDIA's figure is for a whole SM.
  uint64_t simds = 1;
  uint64_t registers = unlimited;
  uint64_t sgprs = unlimited;
  uint64_t shared = unlimited;
  uint64_t blockSize = unlimited;

  uint64_t blocksIn(uint64_t wavesPerSimd) const {
    return wavesPerSimd * simds / wavesPerBlock;
  }
  /// On the fullest SIMD.
  uint64_t wavesOf(uint64_t count) const {
    return divideCeil(count * wavesPerBlock, simds);
  }
  uint64_t wavesBy(Limit limit) const {
    return wavesOf(std::array{registers, sgprs, shared,
                              blockSize}[static_cast<size_t>(limit)]);
  }
  unsigned blocks() const {
    return std::min({registers, sgprs, shared, blockSize});
  }
  unsigned waves() const { return wavesOf(blocks()); }
};
} // namespace

/// From "SGPR Allocation and storage" in the CDNA manuals. ROCm always installs
/// a trap handler, which LLVM 22's table leaves out.
static unsigned wavesBySgprs(unsigned sgprs) {
  constexpr unsigned perSimd = 800;
  constexpr unsigned granule = 16;
  constexpr unsigned forTrapHandler = 16;
  return perSimd / (alignTo(std::max(1U, sgprs), granule) + forTrapHandler);
}

static Bounds amdBounds(const AmdFamily &family, const Demand &demand) {
  bool wgp = family.hasWgp && demand.wgpMode;
  Bounds bounds{.wavesPerBlock = divideCeil(demand.blockSize, demand.waveSize),
                .simds = family.hasWgp && !wgp ? 2U : 4U};

  // A wave64 on a wave32 chip takes two of each register.
  unsigned width = std::max(1U, demand.waveSize / family.waveSize);
  bounds.registers =
      bounds.blocksIn(family.vgprsPerSimd /
                      alignTo(uint64_t(std::max(1U, demand.registers)) * width,
                              family.vgprGranule));
  if (family.allocatesSgprs())
    bounds.sgprs = bounds.blocksIn(wavesBySgprs(demand.sgprs));

  // A WGP pools the LDS of both its units, but a group may use only one's.
  if (demand.sharedBytes > family.ldsPerComputeUnit)
    bounds.shared = 0;
  else if (demand.sharedBytes > 0)
    bounds.shared = uint64_t(family.ldsPerComputeUnit) * (wgp ? 2 : 1) /
                    alignTo(demand.sharedBytes, family.ldsGranule);

  bounds.blockSize = bounds.blocksIn(family.wavesPerSimd);
  // Only a block of several waves takes one of the unit's barriers, and the
  // named ones that it asks for.
  if (bounds.wavesPerBlock > 1) {
    uint64_t blocks = family.barriersPerComputeUnit * (wgp ? 2ULL : 1ULL);
    if (demand.barriers)
      blocks = std::min<uint64_t>(blocks, family.namedBarriersPerComputeUnit /
                                              demand.barriers);
    bounds.blockSize = std::min(bounds.blockSize, blocks);
  }
  return bounds;
}

static Bounds nvidiaBounds(const NvidiaChip &chip, const Demand &demand) {
  constexpr uint64_t registersPerSm = 65536;
  constexpr uint64_t registerGranule = 256;
  uint64_t warpsPerBlock = divideCeil(demand.blockSize, 32U);
  Bounds bounds{.wavesPerBlock = warpsPerBlock};

  if (demand.registers > 0) {
    // Each of the SM's partitions has its own share of the registers.
    uint64_t partitions = chip.sm == 60 ? 2 : 4;
    uint64_t perWarp = alignTo(demand.registers * 32ULL, registerGranule);
    uint64_t warps = registersPerSm / partitions / perWarp * partitions;
    uint64_t perBlockLimit = chip.sm == 53 || chip.sm == 62 ? 32768 : 65536;
    bounds.registers = perWarp * alignTo(warpsPerBlock, 4) > perBlockLimit
                           ? 0
                           : bounds.blocksIn(warps);
  }

  uint64_t reserved = chip.sm >= 80 ? 1024 : 0;
  uint64_t shared =
      alignTo(demand.sharedBytes + reserved, chip.sm >= 80 ? 128 : 256);
  if (chip.sm < 70 && shared > 48ULL * 1024)
    bounds.shared = 0;
  else if (demand.sharedBytes > 0)
    bounds.shared = chip.sharedKibPerSm * 1024ULL / shared;

  uint64_t blocks =
      std::min<uint64_t>(chip.blocksPerSm, chip.warpsPerSm / warpsPerBlock);
  if (chip.barriersPerSm && demand.barriers)
    blocks = std::min<uint64_t>(blocks, chip.barriersPerSm / demand.barriers);
  bounds.blockSize = blocks;
  return bounds;
}

static Bounds boundsFor(const Target &target, const Demand &demand) {
  Bounds bounds = target.amd ? amdBounds(target.amd->family, demand)
                             : nvidiaBounds(*target.nvidia, demand);
  if (demand.blockSize > demand.maxBlockSize)
    bounds.blockSize = 0;
  return bounds;
}

/// Lowers `amount`, a member of `demand`, as little as it takes for `limit` to
/// allow more than `waves`. Returns by how much.
template <typename Amount>
static uint64_t relieve(const Target &target, Demand &demand, Amount &amount,
                        Limit limit, unsigned waves) {
  Amount before = amount;
  Amount enough = 0;
  for (Amount tooMuch = before; tooMuch - enough > 1;) {
    amount = enough + ((tooMuch - enough) / 2);
    (boundsFor(target, demand).wavesBy(limit) > waves ? enough : tooMuch) =
        amount;
  }
  amount = enough;
  return before - enough;
}

/// Moves to the closest block size whose own bound is above `waves`,
/// preferring one that raises occupancy with no further change, then a power
/// of two.
static bool relieveBlockSize(const Target &target, Demand &demand,
                             unsigned waves) {
  constexpr unsigned largestBlock = 1024;
  if (demand.blockSize > demand.maxBlockSize) {
    demand.blockSize = demand.maxBlockSize;
    return true;
  }
  std::optional<std::tuple<bool, bool, int, unsigned>> best;
  Demand trial = demand;
  trial.maxBlockSize = largestBlock;
  for (trial.blockSize = demand.waveSize; trial.blockSize <= largestBlock;
       trial.blockSize += demand.waveSize) {
    Bounds bounds = boundsFor(target, trial);
    std::tuple candidate{bounds.waves() <= waves,
                         !llvm::isPowerOf2_32(trial.blockSize),
                         std::abs(static_cast<int>(trial.blockSize) -
                                  static_cast<int>(demand.blockSize)),
                         trial.blockSize};
    if (bounds.wavesBy(Limit::BlockSize) > waves &&
        (!best || candidate < *best))
      best = candidate;
  }
  if (best) {
    demand.blockSize = std::get<3>(*best);
    demand.maxBlockSize = largestBlock;
  }
  return best.has_value();
}

static std::string describeNextStep(const Target &target,
                                    const Occupancy &occupancy) {
  Demand demand = occupancy.demand;
  unsigned waves = occupancy.waves;
  auto binds = [&](Limit limit) {
    return boundsFor(target, demand).wavesBy(limit) <= waves;
  };
  auto fewer = [](uint64_t count, llvm::StringRef noun) {
    return (Twine(count) + " fewer " + noun + (count == 1 ? "" : "s")).str();
  };
  std::vector<std::string> changes;
  // The block size goes first, since the other bounds depend on it.
  if (binds(Limit::BlockSize)) {
    if (!relieveBlockSize(target, demand, waves))
      return "";
    changes.push_back(text("blocks of {0} threads", demand.blockSize));
  }
  if (binds(Limit::Registers))
    changes.push_back(fewer(
        relieve(target, demand, demand.registers, Limit::Registers, waves),
        occupancy.limitedByReservedRegisters ? "reserved register"
                                             : "register"));
  if (binds(Limit::Sgprs))
    changes.push_back(
        fewer(relieve(target, demand, demand.sgprs, Limit::Sgprs, waves),
              occupancy.limitedByReservedSgprs ? "reserved SGPR" : "SGPR"));
  if (binds(Limit::Shared))
    changes.push_back(
        fewer(relieve(target, demand, demand.sharedBytes, Limit::Shared, waves),
              "shared byte"));
  if (changes.empty())
    return "";
  bool singular =
      changes.size() == 1 && llvm::StringRef(changes[0]).starts_with("1 ");
  // This runs for each kernel of a library, where `text` would be too slow.
  unsigned reached = boundsFor(target, demand).waves();
  return (llvm::join(llvm::ArrayRef(changes).drop_back(), ", ") +
          (changes.size() > 1 ? " and " : "") + changes.back() +
          (singular ? " gives " : " give ") + Twine(reached) +
          (target.amd ? " wave" : " warp") + (reached == 1 ? "" : "s"))
      .str();
}

Occupancy computeOccupancy(const Target &target, const Demand &demand) {
  Occupancy occupancy{.blockSize = demand.blockSize,
                      .maxWaves = maxWavesOf(target)};
  Demand reserved = demand;
  reserved.registers = std::max(demand.registers, demand.reservedRegisters);
  reserved.sgprs = std::max(demand.sgprs, demand.reservedSgprs);
  Bounds allocated = boundsFor(target, reserved);
  occupancy.waves = allocated.waves();
  occupancy.blocks = allocated.blocks();

  // LLVM pads a reservation up to whatever else limits the kernel, so it is to
  // blame only when it is stricter than everything else.
  Bounds needed = boundsFor(target, demand);
  auto isToBlame = [&](Limit limit) {
    return occupancy.waves < needed.waves() &&
           allocated.wavesBy(limit) == occupancy.waves;
  };
  occupancy.limitedByReservedRegisters = isToBlame(Limit::Registers);
  occupancy.limitedByReservedSgprs = isToBlame(Limit::Sgprs);
  occupancy.demand = demand;
  if (occupancy.limitedByReservedRegisters)
    occupancy.demand.registers = reserved.registers;
  if (occupancy.limitedByReservedSgprs)
    occupancy.demand.sgprs = reserved.sgprs;
  if (occupancy.waves == occupancy.maxWaves)
    return occupancy;

  Bounds bounds = boundsFor(target, occupancy.demand);
  for (Limit limit : allLimits)
    if (bounds.wavesBy(limit) == occupancy.waves)
      occupancy.limitedBy.push_back(limit);
  occupancy.nextStep = describeNextStep(target, occupancy);
  return occupancy;
}

unsigned maxWavesOf(const Target &target) {
  return target.amd ? target.amd->family.wavesPerSimd
                    : target.nvidia->warpsPerSm;
}

std::string describeLimits(const Occupancy &occupancy) {
  llvm::SmallVector<llvm::StringRef> names;
  for (Limit limit : occupancy.limitedBy)
    names.push_back(limit == Limit::BlockSize ? "block size"
                                              : limitName(limit));
  return llvm::join(names, ", ");
}

static uint64_t largestAmount(const Target &target, const Demand &demand,
                              Limit limit) {
  if (limit == Limit::BlockSize)
    return 1024;
  if (limit == Limit::Shared)
    return target.amd ? target.amd->family.ldsPerComputeUnit
                      : target.nvidia->sharedKibPerSm * 1024;
  if (!target.amd)
    return 255;
  const AmdFamily &family = target.amd->family;
  // A wave of RDNA addresses only a part of the register file.
  return std::max(family.hasWgp ? 256 : family.vgprsPerSimd, demand.registers);
}

unsigned mostRegisters(const Target &target, Demand demand, unsigned threads,
                       unsigned waves) {
  demand.blockSize = threads;
  demand.registers = 0;
  demand.registers = largestAmount(target, demand, Limit::Registers) + 1;
  relieve(target, demand, demand.registers, Limit::Registers,
          std::max(waves, 1U) - 1);
  return demand.registers;
}

OccupancyCurve occupancyCurve(const Target &target, Demand demand,
                              Limit varied) {
  uint64_t end = largestAmount(target, demand, varied);
  auto wavesAt = [&](uint64_t amount) {
    if (varied == Limit::Registers)
      demand.registers = amount;
    else if (varied == Limit::Shared)
      demand.sharedBytes = amount;
    else
      demand.maxBlockSize = demand.blockSize = amount;
    return boundsFor(target, demand).waves();
  };
  OccupancyCurve curve;
  for (uint64_t start = varied == Limit::Shared ? 0 : 1; start <= end;) {
    unsigned waves = wavesAt(start);
    uint64_t last = start;
    // More registers or memory never give more waves, but larger blocks may.
    if (varied == Limit::BlockSize) {
      last = alignTo(start, demand.waveSize);
    } else {
      for (uint64_t beyond = end + 1; beyond - last > 1;) {
        uint64_t middle = last + ((beyond - last) / 2);
        (wavesAt(middle) == waves ? last : beyond) = middle;
      }
    }
    if (!curve.empty() && curve.back().second == waves)
      curve.pop_back();
    curve.emplace_back(last, waves);
    start = last + 1;
  }
  return curve;
}

} // namespace kiln
