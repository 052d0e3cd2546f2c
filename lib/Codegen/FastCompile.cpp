#include "Codegen/FastCompile.h"

#include "llvm/IR/Module.h"

using llvm::StringLiteral;
using llvm::StringRef;

namespace kiln {

constexpr size_t longBlock = 1500;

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

/// Each of these compares every pair of some instructions in a block.
constexpr StringLiteral superlinearPasses[] = {
    "SLPVectorizerPass", "load-store-vectorizer", "slsr", "postmisched"};

/// How far dead-store elimination looks back from each access.
constexpr ScopedLlvmOptions::Setting optimizerLimits[] = {
    {"dse-memoryssa-scanlimit", "16"}, {"dse-memoryssa-walklimit", "16"}};

/// The scheduler asks no alias analysis, and keeps its first schedule. GVN
/// looks back less far.
constexpr ScopedLlvmOptions::Setting backEndLimits[] = {
    {"enable-aa-sched-mi", "false"},
    {"amdgpu-disable-clustered-low-occupancy-reschedule", "true"},
    {"amdgpu-disable-unclustered-high-rp-reschedule", "true"},
    {"memdep-block-scan-limit", "16"}};

static bool hasLongBlock(const llvm::Function &function) {
  return llvm::any_of(function, [](const llvm::BasicBlock &block) {
    return llvm::hasNItemsOrMore(block, longBlock);
  });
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
        if (!llvm::is_contained(superlinearPasses, pass))
          return !llvm::is_contained(uselessPasses, pass);
        return !hasLongBlock(*llvm::any_cast<const llvm::Function *>(unit));
      });
}

FastBackEnd::FastBackEnd(const llvm::Module &module)
    : context(module.getContext()), previous(context.getOptPassGate()) {
  for (const llvm::Function &function : module)
    if (hasLongBlock(function))
      longFunctions.insert(("function (" + function.getName() + ")").str());
  if (!longFunctions.empty())
    context.setOptPassGate(*this);
}

FastBackEnd::~FastBackEnd() { context.setOptPassGate(previous); }

bool FastBackEnd::shouldRunPass(StringRef pass, StringRef unit) const {
  if (!longFunctions.contains(unit)) {
    limits.reset();
    return true;
  }
  if (!limits)
    limits.emplace(backEndLimits);
  return !llvm::is_contained(superlinearPasses, pass);
}

} // namespace kiln
