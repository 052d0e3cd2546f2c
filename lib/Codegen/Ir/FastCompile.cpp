#include "Codegen/Ir/FastCompile.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"

using llvm::StringLiteral;
using llvm::StringRef;

namespace kiln {

constexpr size_t longBlock = 1500;
constexpr size_t manyScatteredStores = 64;
constexpr uint64_t manyPicks = 4096;
/// As many as a thread's 256 VGPRs hold.
constexpr uint64_t manyCarriedBytes = 1024;

/// These serve profiles, C libraries and the host's code layout.
constexpr StringLiteral uselessPasses[] = {"CGProfilePass",
                                           "CallSiteSplittingPass",
                                           "CalledValuePropagationPass",
                                           "ControlHeightReductionPass",
                                           "InjectTLIMappings",
                                           "LibCallsShrinkWrapPass",
                                           "LoopSinkPass",
                                           "MoveAutoInitPass",
                                           "RelLookupTableConverterPass"};

/// The time of each of these, or of the code that it makes, grows with the
/// square of its burden.
constexpr std::pair<StringLiteral, Burden> superlinearPasses[] = {
    {"slsr", Burden::LongBlock},
    {"postmisched", Burden::LongBlock | Burden::FullRegisters},
    {"SCCPPass", Burden::FullRegisters},
    {"IPSCCPPass", Burden::FullRegisters},
    {"SLPVectorizerPass", Burden::ScatteredStores},
    {"load-store-vectorizer", Burden::ScatteredStores},
    {"AMDGPUPromoteAllocaToVectorPass", Burden::SlicedArray},
    {"amdgpu-promote-alloca", Burden::SlicedArray}};

/// How far dead-store elimination looks back from each access.
constexpr ScopedLlvmOptions::Setting optimizerLimits[] = {
    {"dse-memoryssa-scanlimit", "16"}, {"dse-memoryssa-walklimit", "16"}};

/// How far GVN looks back.
constexpr ScopedLlvmOptions::Setting longBlockLimits[] = {
    {"memdep-block-scan-limit", "16"}};

/// The scheduler asks no alias analysis.
constexpr ScopedLlvmOptions::Setting scatteredStoreLimits[] = {
    {"enable-aa-sched-mi", "false"}};

/// The allocator's own limits stay: with lower ones it can run out of
/// registers.
constexpr ScopedLlvmOptions::Setting keepFirstSchedule[] = {
    {"amdgpu-disable-clustered-low-occupancy-reschedule", "true"},
    {"amdgpu-disable-unclustered-high-rp-reschedule", "true"}};

static bool hasScatteredStores(const llvm::BasicBlock &block) {
  llvm::SmallPtrSet<const llvm::Value *, 16> bases;
  for (const llvm::Instruction &instruction : block)
    if (const auto *store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) {
      int64_t offset = 0;
      bases.insert(llvm::GetPointerBaseWithConstantOffset(
          store->getPointerOperand(), offset, block.getDataLayout()));
    }
  return bases.size() >= manyScatteredStores;
}

static bool fillsRegisters(const llvm::BasicBlock &block) {
  uint64_t bytes = 0;
  for (const llvm::PHINode &carried : block.phis())
    bytes += block.getDataLayout().getTypeStoreSize(carried.getType());
  return bytes >= manyCarriedBytes;
}

/// Between how many elements `access` would choose, were its array a vector.
static uint64_t picksOf(const llvm::Instruction &access) {
  const llvm::Value *pointer = llvm::getLoadStorePointerOperand(&access);
  auto *slice = pointer ? llvm::dyn_cast<llvm::FixedVectorType>(
                              llvm::getLoadStoreType(&access))
                        : nullptr;
  const auto *array =
      slice
          ? llvm::dyn_cast<llvm::AllocaInst>(llvm::getUnderlyingObject(pointer))
          : nullptr;
  const llvm::DataLayout &layout = access.getDataLayout();
  int64_t offset = 0;
  if (!array ||
      llvm::GetPointerBaseWithConstantOffset(pointer, offset, layout) == array)
    return 0;
  uint64_t bytes =
      array->getAllocationSize(layout).value_or(llvm::TypeSize::getZero());
  return bytes / layout.getTypeStoreSize(slice->getElementType()) *
         slice->getNumElements();
}

static Burden burdenOf(const llvm::Function &function) {
  Burden burden = Burden::None;
  if (llvm::any_of(function, [](const llvm::BasicBlock &block) {
        return llvm::hasNItemsOrMore(block, longBlock);
      })) {
    burden |= Burden::LongBlock;
    if (llvm::any_of(function, hasScatteredStores))
      burden |= Burden::ScatteredStores;
  }
  if (llvm::sum_of(llvm::map_range(llvm::instructions(function), picksOf)) >=
      manyPicks)
    burden |= Burden::SlicedArray;
  if (llvm::any_of(function, fillsRegisters))
    burden |= Burden::FullRegisters;
  return burden;
}

static Burden burdenOf(const llvm::Any &unit) {
  if (const auto *function = llvm::any_cast<const llvm::Function *>(&unit))
    return burdenOf(**function);
  Burden burden = Burden::None;
  for (const auto &function : *llvm::any_cast<const llvm::Module *>(unit))
    burden |= burdenOf(function);
  return burden;
}

/// The burden for which `pass` is left out, if there is one.
static Burden burdenAgainst(StringRef pass) {
  for (auto [name, burden] : superlinearPasses)
    if (name == pass)
      return burden;
  return Burden::None;
}

ScopedLlvmOptions::ScopedLlvmOptions(llvm::ArrayRef<Setting> settings) {
  for (auto [name, value] : settings) {
    llvm::cl::Option *option = llvm::cl::getRegisteredOptions().lookup(name);
    if (!option)
      llvm::reportFatalInternalError("LLVM has no option " + name);
    if (option->getNumOccurrences() == 0 &&
        !option->addOccurrence(0, name, value))
      changed.push_back(option);
  }
}

ScopedLlvmOptions::~ScopedLlvmOptions() {
  for (llvm::cl::Option *option : changed)
    option->reset();
}

FastOptimizer::FastOptimizer(llvm::PassInstrumentationCallbacks &callbacks)
    : limits(optimizerLimits) {
  callbacks.registerShouldRunOptionalPassCallback(
      [](StringRef pass, const llvm::Any &unit) {
        if (Burden against = burdenAgainst(pass); any(against))
          return !any(against & burdenOf(unit));
        return !llvm::is_contained(uselessPasses, pass);
      });
}

FastBackEnd::FastBackEnd(const llvm::Module &module)
    : context(module.getContext()), previous(context.getOptPassGate()) {
  for (const llvm::Function &function : module)
    if (Burden burden = burdenOf(function); burden != Burden::None)
      burdens[("function (" + function.getName() + ")").str()] = burden;
  if (!burdens.empty())
    context.setOptPassGate(*this);
}

FastBackEnd::~FastBackEnd() { context.setOptPassGate(previous); }

bool FastBackEnd::shouldRunPass(StringRef pass, StringRef unit) const {
  Burden burden = burdens.lookup(unit);
  if (std::exchange(limitedFor, burden) != burden) {
    limits.clear();
    if (any(burden & Burden::LongBlock))
      limits.emplace_back(longBlockLimits);
    if (any(burden & Burden::ScatteredStores))
      limits.emplace_back(scatteredStoreLimits);
    if (any(burden & (Burden::ScatteredStores | Burden::FullRegisters)))
      limits.emplace_back(keepFirstSchedule);
  }
  return !any(burden & burdenAgainst(pass));
}

} // namespace kiln
