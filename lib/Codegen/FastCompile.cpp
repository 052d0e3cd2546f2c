#include "Codegen/FastCompile.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"

using llvm::StringLiteral;
using llvm::StringRef;

namespace kiln {

constexpr size_t longBlock = 1500;
constexpr size_t manyScatteredStores = 64;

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

/// Each of these compares every pair of some instructions in a block. Only the
/// vectorisers have much effect on how many registers a kernel takes.
constexpr std::pair<StringLiteral, Burden> superlinearPasses[] = {
    {"slsr", Burden::LongBlock},
    {"postmisched", Burden::LongBlock},
    {"SLPVectorizerPass", Burden::ScatteredStores},
    {"load-store-vectorizer", Burden::ScatteredStores}};

/// How far dead-store elimination looks back from each access.
constexpr ScopedLlvmOptions::Setting optimizerLimits[] = {
    {"dse-memoryssa-scanlimit", "16"}, {"dse-memoryssa-walklimit", "16"}};

/// How far GVN looks back.
constexpr ScopedLlvmOptions::Setting longBlockLimits[] = {
    {"memdep-block-scan-limit", "16"}};

/// The scheduler asks no alias analysis, and keeps its first schedule.
constexpr ScopedLlvmOptions::Setting scatteredStoreLimits[] = {
    {"enable-aa-sched-mi", "false"},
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

static Burden burdenOf(const llvm::Function &function) {
  if (llvm::none_of(function, [](const llvm::BasicBlock &block) {
        return llvm::hasNItemsOrMore(block, longBlock);
      }))
    return Burden::None;
  return llvm::any_of(function, hasScatteredStores) ? Burden::ScatteredStores
                                                    : Burden::LongBlock;
}

/// The least burden from which `pass` is left out, if it ever is.
static std::optional<Burden> limitOf(StringRef pass) {
  for (auto [name, burden] : superlinearPasses)
    if (name == pass)
      return burden;
  return std::nullopt;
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
  callbacks.registerShouldRunOptionalPassCallback([](StringRef pass,
                                                     const llvm::Any &unit) {
    if (std::optional<Burden> limit = limitOf(pass))
      return burdenOf(*llvm::any_cast<const llvm::Function *>(unit)) < limit;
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
    if (burden >= Burden::LongBlock)
      limits.emplace_back(longBlockLimits);
    if (burden >= Burden::ScatteredStores)
      limits.emplace_back(scatteredStoreLimits);
  }
  std::optional<Burden> limit = limitOf(pass);
  return !limit || burden < limit;
}

} // namespace kiln
