// The `optimized` stage, set up as clang sets it up.

#include "Codegen/CodeGenerator.h"
#include "Codegen/Ir/FastCompile.h"
#include "Codegen/Ir/IrFiles.h"
#include "Codegen/Probes/PassLimit.h"
#include "Codegen/Stages.h"

#include "llvm/Passes/PassBuilder.h"
#include "llvm/Passes/StandardInstrumentations.h"

namespace kiln {

static llvm::PipelineTuningOptions tuningFor(unsigned level) {
  llvm::PipelineTuningOptions tuning;
  tuning.LoopUnrolling = tuning.LoopInterleaving = level > 1;
  tuning.LoopVectorization = tuning.SLPVectorization = level > 1;
  return tuning;
}

static llvm::Error runPipeline(Compilation &compilation) {
  using llvm::OptimizationLevel;
  std::optional<PassLimit> limit;
  if (compilation.task.passLimit)
    limit.emplace(compilation);
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager callGraph;
  llvm::ModuleAnalysisManager modules;
  // These honour `optnone`, and --mllvm options such as -print-after.
  llvm::PassInstrumentationCallbacks callbacks;
  llvm::StandardInstrumentations instrumentations(*compilation.context,
                                                  /*DebugLogging=*/false);
  instrumentations.registerCallbacks(callbacks, &modules);
  std::optional<FastOptimizer> fast;
  if (compilation.options.flag(Option::FastCompile))
    fast.emplace(callbacks);

  llvm::PassBuilder builder(&compilation.generator->llvm(),
                            tuningFor(compilation.options.optLevel()),
                            std::nullopt, &callbacks);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(callGraph);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, callGraph, modules);

  llvm::ModulePassManager passes;
  llvm::StringRef custom = compilation.options.text(Option::Passes);
  if (custom.empty())
    passes = builder.buildPerModuleDefaultPipeline(std::array{
        OptimizationLevel::O0, OptimizationLevel::O1, OptimizationLevel::O2,
        OptimizationLevel::O3}[compilation.options.optLevel()]);
  else if (llvm::Error error = builder.parsePassPipeline(passes, custom))
    return fail("invalid --passes: {0}", llvm::toString(std::move(error)));
  passes.run(*compilation.module, modules);
  return custom.empty() ? llvm::Error::success()
                        : verifyIr(*compilation.module);
}

llvm::Error optimize(Compilation &compilation) {
  if (compilation.options.flag(Option::SkipOpt))
    return llvm::Error::success();
  KILN_TRY(runPipeline(compilation));
  // Passes may have added calls, as the one that lowers printf does.
  return linkDeviceLibraries(compilation);
}

} // namespace kiln
