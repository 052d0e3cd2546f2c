#include "Codegen/Amd/Miscompiles.h"

#include "Codegen/Amd/FenceWaits.h"

#include "llvm/CodeGen/MachineFunctionPass.h"
#include "llvm/CodeGen/MachineInstrBuilder.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetRegisterInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/PassInfo.h"
#include "llvm/Support/CommandLine.h"

using llvm::MachineFunction;
using llvm::MachineInstr;
using llvm::MachineOperand;
using llvm::MachineRegisterInfo;
using llvm::StringRef;

namespace kiln {

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): as LLVM's own are.
static llvm::cl::opt<bool>
    avoidsMiscompiles("kiln-avoid-miscompiles", llvm::cl::init(true),
                      llvm::cl::desc("Work around LLVM 22's known faults"));

namespace {

/// A pass that changes nothing which an analysis could see.
class Step : public llvm::MachineFunctionPass {
public:
  using Action = std::function<void(MachineFunction &)>;
  explicit Step(Action action)
      : MachineFunctionPass(identity), action(std::move(action)) {}

  StringRef getPassName() const override { return "Avoid a miscompile"; }
  void getAnalysisUsage(llvm::AnalysisUsage &usage) const override {
    usage.setPreservesAll();
    MachineFunctionPass::getAnalysisUsage(usage);
  }
  bool runOnMachineFunction(MachineFunction &function) override {
    if (avoidsMiscompiles)
      action(function);
    return false;
  }

private:
  static inline char identity = 0;
  Action action;
};

} // namespace

static void logAvoided(const MachineFunction &function, StringRef fault) {
  function.getFunction().getContext().diagnose(llvm::DiagnosticInfoGeneric(
      function.getName() + ": avoided LLVM 22's " + fault, llvm::DS_Note));
}

/// The back end's own headers, with its opcodes, are not installed.
static StringRef opcodeOf(const MachineInstr &instruction) {
  return instruction.getMF()->getSubtarget().getInstrInfo()->getName(
      instruction.getOpcode());
}

static std::optional<uint64_t> constantIn(const MachineOperand &operand,
                                          const MachineRegisterInfo &values) {
  const MachineOperand *source = &operand;
  if (operand.isReg() && operand.getReg().isVirtual())
    if (const MachineInstr *move = values.getUniqueVRegDef(operand.getReg());
        move && move->isMoveImmediate())
      source = &move->getOperand(1);
  return source->isImm() ? std::optional(source->getImm()) : std::nullopt;
}

/// Whether `compare` is true where the one bit that a mask leaves is clear.
static bool testsForClearBit(const MachineInstr &compare,
                             const MachineRegisterInfo &values) {
  StringRef opcode = opcodeOf(compare);
  std::optional<uint64_t> other = constantIn(compare.getOperand(1), values);
  return other && (opcode.starts_with("S_CMP_EQ_")
                       ? other == 0U
                       : opcode.starts_with("S_CMP_LG_") && other != 0U);
}

/// peephole-opt drops a compare of `x & bit` with 0, since s_and sets SCC
/// alike. If the one compare that is then left is the opposite one, it turns
/// s_and into s_bitcmp0, although the first still relies on that SCC.
static bool wouldLoseCondition(const MachineInstr &mask,
                               const MachineRegisterInfo &values) {
  if (!mask.getDesc().isCommutable() ||
      !llvm::is_contained({"S_AND_B32", "S_AND_B64"}, opcodeOf(mask)) ||
      !mask.getOperand(0).getReg().isVirtual())
    return false;
  llvm::Register result = mask.getOperand(0).getReg();
  size_t uses = llvm::range_size(values.use_nodbg_instructions(result));
  if (uses + !mask.getOperand(3).isDead() < 2 ||
      !llvm::all_of(values.use_nodbg_instructions(result),
                    [](const MachineInstr &user) {
                      return opcodeOf(user).starts_with("S_CMP_");
                    }))
    return false;
  llvm::Register condition = mask.getOperand(3).getReg();
  for (const MachineInstr *next = mask.getNextNode(); next;
       next = next->getNextNode()) {
    bool isUse = !next->isDebugInstr() && next->readsRegister(result, nullptr);
    if (isUse && --uses == 0)
      return testsForClearBit(*next, values);
    if (!isUse && next->definesRegister(condition, nullptr))
      break;
  }
  return false;
}

/// One more use of the result keeps s_and as it is.
static void pinMasks(MachineFunction &function,
                     std::vector<MachineInstr *> &pins) {
  const auto &fakeUse =
      function.getSubtarget().getInstrInfo()->get(llvm::TargetOpcode::FAKE_USE);
  for (llvm::MachineBasicBlock &block : function)
    for (MachineInstr &mask : block)
      if (wouldLoseCondition(mask, function.getRegInfo()))
        pins.push_back(llvm::BuildMI(block, std::next(mask.getIterator()),
                                     llvm::DebugLoc(), fakeUse)
                           .addReg(mask.getOperand(0).getReg()));
  if (!pins.empty())
    logAvoided(function, "merging of two opposite bit tests");
}

/// With 16-bit registers, the pattern for a 64-bit byte swap passes each half
/// through one. Optimised code folds those copies away; other code loses the
/// upper bits.
static void widenSwappedHalves(MachineFunction &function) {
  MachineRegisterInfo &values = function.getRegInfo();
  auto bitsOf = [&](llvm::Register value) {
    return values.getTargetRegisterInfo()->getRegSizeInBits(value, values);
  };
  auto copyInto = [&](const MachineOperand &operand) -> MachineInstr * {
    MachineInstr *copy = operand.isReg() && operand.getReg().isVirtual()
                             ? values.getUniqueVRegDef(operand.getReg())
                             : nullptr;
    return copy && copy->isCopy() ? copy : nullptr;
  };
  bool found = false;
  for (llvm::MachineBasicBlock &block : function)
    for (MachineInstr &swap : block) {
      if (swap.getNumOperands() != 5 || opcodeOf(swap) != "V_PERM_B32_e64")
        continue;
      MachineInstr *widening = copyInto(swap.getOperand(2));
      MachineInstr *narrowing =
          widening ? copyInto(widening->getOperand(1)) : nullptr;
      if (!narrowing || bitsOf(narrowing->getOperand(0).getReg()) != 16)
        continue;
      const MachineOperand &half = narrowing->getOperand(1);
      if (!half.getSubReg() || values.getTargetRegisterInfo()->getSubRegIdxSize(
                                   half.getSubReg()) != 32)
        continue;
      widening->getOperand(1).setReg(half.getReg());
      widening->getOperand(1).setSubReg(half.getSubReg());
      values.clearKillFlags(half.getReg());
      found = true;
    }
  if (found)
    logAvoided(function, "16-bit copies in a 64-bit byte swap");
}

void GuardedPassManager::addProbed(llvm::Pass *pass, StringRef name) {
  for (llvm::Pass *one : {probe ? probe->before(*pass, name) : nullptr, pass,
                          probe ? probe->after(name) : nullptr})
    if (one)
      PassManager::add(one);
}

void GuardedPassManager::add(llvm::Pass *pass) {
  const llvm::PassInfo *info = llvm::Pass::lookupPassInfo(pass->getPassID());
  StringRef name = info ? info->getPassArgument() : "";
  if (name == "si-fix-sgpr-copies")
    PassManager::add(new Step(widenSwappedHalves));
  Step::Action after;
  if (name == "peephole-opt") {
    auto pins = std::make_shared<std::vector<MachineInstr *>>();
    PassManager::add(new Step(
        [pins](MachineFunction &function) { pinMasks(function, *pins); }));
    after = [pins](MachineFunction &) {
      for (MachineInstr *pin : std::exchange(*pins, {}))
        pin->eraseFromParent();
    };
  } else if (name == "si-insert-waitcnts") {
    auto waits = std::make_shared<FenceWaits>();
    PassManager::add(new Step(
        [waits](MachineFunction &function) { waits->remember(function); }));
    after = [waits](MachineFunction &function) {
      if (waits->restore(function))
        logAvoided(function, "loss of a fence's wait in a loop");
    };
  }
  addProbed(pass, name);
  if (after)
    PassManager::add(new Step(after));
}

} // namespace kiln
