// To tell two addresses apart, alias analysis works out the known bits of their
// indices. Where one access is compared with hundreds, it does so for the same
// indices again and again.
//
// This remembers them within one search for a load's dependency, and while one
// AliasSetTracker is filled. The result cannot differ: known bits depend only
// on the arguments and the IR. The search is an analysis, which changes no IR,
// and a tracker works with batched alias results, during whose life LLVM
// forbids changes.

#include "Shortcut.h"

#include "llvm/Analysis/AliasSetTracker.h"
#include "llvm/Analysis/MemoryDependenceAnalysis.h"
#include "llvm/Support/KnownBits.h"
#include "llvm/Support/SaveAndRestore.h"

using llvm::AliasSetTracker;
using llvm::Instruction;
using llvm::KnownBits;

namespace kiln {

KILN_WRAP(knownBits,
          "_ZN4llvm16computeKnownBitsEPKNS_5ValueERKNS_10DataLayoutEPNS_"
          "15AssumptionCacheEPKNS_11InstructionEPKNS_13DominatorTreeEbj",
          KnownBits(const llvm::Value *, const llvm::DataLayout &,
                    llvm::AssumptionCache *, const Instruction *,
                    const llvm::DominatorTree *, bool, unsigned));
KILN_WRAP(findDependency,
          "_ZN4llvm23MemoryDependenceResults13getDependencyEPNS_11InstructionE",
          llvm::MemDepResult(llvm::MemoryDependenceResults &, Instruction *));
KILN_WRAP(track, "_ZN4llvm15AliasSetTracker3addEPNS_11InstructionE",
          void(AliasSetTracker &, Instruction *));
KILN_WRAP(clearTracker, "_ZN4llvm15AliasSetTracker5clearEv",
          void(AliasSetTracker &));

using Question = std::tuple<const llvm::Value *, const Instruction *,
                            const void *, const void *>;
using Answers = llvm::DenseMap<Question, KnownBits>;

/// Those of the search or the tracker that is at work, if one is.
static Answers *current = nullptr;
static auto &ofSearch = *new Answers;
static auto &ofTracker = *new Answers;
static const AliasSetTracker *latestTracker = nullptr;

llvm::MemDepResult findDependency(llvm::MemoryDependenceResults &results,
                                  Instruction *access) {
  ofSearch.clear();
  llvm::SaveAndRestore scope(current, &ofSearch);
  return findDependencyOriginal(results, access);
}

void track(AliasSetTracker &tracker, Instruction *access) {
  if (std::exchange(latestTracker, &tracker) != &tracker)
    ofTracker.clear();
  llvm::SaveAndRestore scope(current, &ofTracker);
  trackOriginal(tracker, access);
}

/// A tracker's destructor calls this.
void clearTracker(AliasSetTracker &tracker) {
  latestTracker = nullptr;
  clearTrackerOriginal(tracker);
}

KnownBits knownBits(const llvm::Value *value, const llvm::DataLayout &layout,
                    llvm::AssumptionCache *assumptions,
                    const Instruction *place,
                    const llvm::DominatorTree *dominators, bool usesFlags,
                    unsigned depth) {
  auto original = [&] {
    return knownBitsOriginal(value, layout, assumptions, place, dominators,
                             usesFlags, depth);
  };
  if (!current || !usesFlags || depth > 0)
    return original();
  auto remembered = [&] {
    Question question{value, place, assumptions, dominators};
    if (auto found = current->find(question); found != current->end())
      return found->second;
    KnownBits bits = original();
    current->try_emplace(question, bits);
    return bits;
  };
  return takeShortcut("known bits", remembered, original);
}

} // namespace kiln
