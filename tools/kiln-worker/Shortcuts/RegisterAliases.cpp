// AMDGPU has thousands of overlapping register tuples, and LLVM sorts each
// one's aliases anew for every chip: a tenth of a small compile.
//
// This makes the lists from a bit set, once for all chips. The result cannot
// differ: it visits the same registers, a bit set is sorted and has no
// duplicates, and the lists depend only on the back end's constant table.

#include "Shortcut.h"

#include "llvm/ADT/BitVector.h"
#include "llvm/MC/MCRegisterInfo.h"

#include <map>

using llvm::MCPhysReg;
using llvm::MCRegister;

namespace kiln {

KILN_WRAP(aliasesOf,
          "_ZNK4llvm14MCRegisterInfo18getCachedAliasesOfENS_10MCRegisterE",
          llvm::ArrayRef<MCPhysReg>(const llvm::MCRegisterInfo &, MCRegister));

/// In ascending order, and then `reg` itself.
static std::vector<MCPhysReg> listAliases(const llvm::MCRegisterInfo &info,
                                          MCRegister reg) {
  llvm::BitVector overlapping(info.getNumRegs());
  for (llvm::MCRegUnit unit : info.regunits(reg))
    for (llvm::MCRegUnitRootIterator root(unit, &info); root.isValid(); ++root)
      for (MCPhysReg tuple : info.superregs_inclusive(*root))
        overlapping.set(tuple);
  overlapping.reset(reg.id());
  std::vector<MCPhysReg> aliases;
  aliases.reserve(overlapping.count() + 1);
  // BitVector's own iterator searches afresh for each bit.
  for (auto [index, word] : llvm::enumerate(overlapping.getData()))
    for (uintptr_t left = word; left; left &= left - 1)
      aliases.push_back(index * CHAR_BIT * sizeof word +
                        std::countr_zero(left));
  aliases.push_back(reg.id());
  return aliases;
}

static llvm::ArrayRef<MCPhysReg> keptAliasesOf(const llvm::MCRegisterInfo &info,
                                               MCRegister reg) {
  // All chips of a back end describe their registers with one constant table.
  static auto &byTable = *new std::map<const llvm::MCRegisterDesc *,
                                       std::vector<std::vector<MCPhysReg>>>;
  auto &lists = byTable[&info.get(MCRegister())];
  if (lists.empty())
    lists.resize(info.getNumRegs());
  std::vector<MCPhysReg> &aliases = lists[reg.id()];
  if (aliases.empty())
    aliases = listAliases(info, reg);
  return aliases;
}

llvm::ArrayRef<MCPhysReg> aliasesOf(const llvm::MCRegisterInfo &info,
                                    MCRegister reg) {
  return takeShortcut(
      "register aliases", [&] { return keptAliasesOf(info, reg); },
      [&] { return aliasesOfOriginal(info, reg); });
}

} // namespace kiln
