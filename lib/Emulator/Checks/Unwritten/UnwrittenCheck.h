// Finds uses of memory that was never written. Compilers widen loads and make
// them early, so a load only poisons its registers. It is a finding when poison
// reaches global memory, an address or a branch. LDS and scratch pass it on.
#pragma once

#include "Emulator/Checks/Findings.h"
#include "Emulator/Checks/Observer.h"
#include "Emulator/Checks/Unwritten/Poison.h"

#include "llvm/ADT/DenseMap.h"

namespace kiln::emulator {

class UnwrittenCheck {
public:
  UnwrittenCheck(const Dispatch &dispatch, Findings &findings);

  void start(unsigned unit);
  void before(const Step &step) {
    if (waves[step.slot].registers.any())
      followRegisters(step);
  }
  void access(const Step &step, const SeenAccess &seen);

private:
  using Origin = PoisonedRegisters::Origin;
  /// LDS, or a wave's scratch.
  struct OwnMemory {
    void clear() {
      masks.clear();
      origins.clear();
    }
    /// With ones where it has been written, and clean. It grows as needed.
    std::vector<uint8_t> masks;
    /// By dword, where poison has been stored.
    llvm::DenseMap<U32, Origin> origins;
  };
  struct OfWave {
    PoisonedRegisters registers;
    OwnMemory scratch;
  };
  struct Source {
    Site load;
    std::string memory;
  };
  /// The masks of the bytes that a transfer's offsets count from.
  struct View {
    /// Where byte `index` of an access at `offset` is.
    size_t placeOf(U32 offset, unsigned index) const {
      return offset + index + (offset % 4 + index) / 4 * (pitch - 4);
    }
    /// Null if all of it has been written.
    uint8_t *masks;
    /// From one of a lane's dwords to the next.
    unsigned pitch = 4;
    OwnMemory *own = nullptr;
  };

  View viewOf(const Step &step, const Transfer &transfer);
  static bool isClean(const View &view, const Transfer &transfer);
  static void markWritten(const View &view, const Transfer &transfer);
  Origin originAt(const Step &step, const View &view, const Transfer &transfer,
                  unsigned lane);
  void followRegisters(const Step &step);
  void load(const Step &step, const SeenAccess &seen);
  void store(const Step &step, const SeenAccess &seen);
  void storePoison(const Step &step, const Transfer &transfer, Origin origin);
  void update(const Step &step, const SeenAccess &seen);
  void report(const Step &step, std::optional<unsigned> lane, Origin origin,
              const char *use);

  const Dispatch &dispatch;
  Findings &findings;
  std::vector<OfWave> waves;
  std::vector<OwnMemory> shared;
  /// The first stands for none.
  std::vector<Source> sources = {{}};
  std::map<Site, Origin> originsOfLoads;
  llvm::DenseMap<U64, uint8_t *> masksOfRanges;
  /// The poison of the current access, and its origin if there is any. It lasts
  /// from one half of a load into LDS to the other.
  StagedBytes staged;
  Origin stagedOrigin = 0;
};

} // namespace kiln::emulator
