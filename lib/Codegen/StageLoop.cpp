#include "Codegen/StageLoop.h"

#include "Binary/Detect.h"
#include "Codegen/Amd/FinishedCode.h"
#include "Codegen/LlvmDiagnostics.h"
#include "Codegen/Parts/Divide.h"
#include "Codegen/Parts/Partition.h"
#include "Codegen/Signatures.h"
#include "Support/Deadline.h"
#include "Support/Leftovers.h"

namespace kiln {

/// Makes `artifact` the product of `stage`.
static llvm::Error load(Compilation &compilation, const Artifact &artifact,
                        Stage stage) {
  if (stage >= Stage::Asm) {
    KILN_ASSIGN(std::optional<Target> declared, declaredTarget(artifact));
    if (declared && !canBuildAs(artifact.format, *declared, compilation.target))
      return fail({.message = text("the code is for {0}, but the target is {1}",
                                   declared->id(), compilation.target.id()),
                   .anchors = {".amdgcn_target", ".target"}});
    compilation.artifact = artifact;
    compilation.artifactIsUsers = !compilation.task.continues;
    return llvm::Error::success();
  }
  return compilation.table.loadIr(compilation, artifact, stage);
}

/// The one check of a replacement, whose product of `stage` is the code of
/// `edited`. False if it is `tentative`, and meant for another module.
static llvm::Expected<bool> canReplace(llvm::ArrayRef<KernelSignature> original,
                                       const Compilation &edited, Stage stage,
                                       bool tentative) {
  KILN_ASSIGN(auto signatures, kernelSignatures(edited, stage));
  if (tentative && !shareAKernel(original, signatures))
    return false;
  KILN_TRY(checkKeepsKernels(original, signatures));
  return true;
}

static llvm::Error compareWithReplaced(Compilation &compilation,
                                       const ReplacedModule &module) {
  llvm::Expected<bool> fits =
      canReplace(module.kernels, compilation, Stage::Binary, module.tentative);
  // The difference is between two binaries, so it has no line in the input.
  if (!fits)
    return fail("{0}", llvm::toString(fits.takeError()));
  compilation.made.isForAnotherModule = !*fits;
  return llvm::Error::success();
}

static llvm::Error replace(Compilation &compilation,
                           const Replacement &replacement) {
  KILN_ASSIGN(auto original, kernelSignatures(compilation, replacement.stage));
  Compilation edited{compilation.job, compilation.target, compilation.table,
                     compilation.result, replacementLabel};
  KILN_TRY(inFile(replacementLabel,
                  load(edited, replacement.artifact, replacement.stage)));
  llvm::Expected<bool> fits =
      canReplace(original, edited, replacement.stage, replacement.tentative);
  if (!fits)
    return inFile(replacementLabel, fits.takeError());
  if (!*fits)
    return llvm::Error::success();

  compilation.adoptCodeOf(std::move(edited));
  compilation.made.replaced = true;
  if (replacement.stage >= Stage::Asm)
    return llvm::Error::success();
  reportLlvmDiagnostics(compilation);
  // An edit may call a library function that the original did not.
  return replacement.stage > Stage::Ir
             ? compilation.table.linkDeviceLibraries(compilation)
             : llvm::Error::success();
}

static llvm::Expected<Artifact> currentProduct(Compilation &compilation,
                                               Stage stage) {
  if (stage >= Stage::Asm)
    return compilation.artifact;
  return compilation.table.writeIr(
      compilation, compilation.task.bitcode && stage == compilation.task.last);
}

static llvm::Error runStage(Compilation &compilation,
                            const StageDefinition &definition) {
  const CompileTask &task = compilation.task;
  Stopwatch stopwatch;
  KILN_TRY(definition.stage == task.first
               ? load(compilation, compilation.job.input, task.first)
               : definition.run(compilation));
  // LLVM reports most errors to a handler, and carries on.
  KILN_TRY(checkNoErrors(compilation.result.diagnostics));
  if (task.replacement && task.replacement->stage == definition.stage)
    KILN_TRY(replace(compilation, *task.replacement));
  // The compiler has not counted the registers of what it did not make.
  if (definition.stage >= Stage::Asm && compilation.artifactIsUsers &&
      (!task.objectsAreCounted || definition.stage != task.first))
    compilation.made.hasUncountedCode = true;
  if (definition.stage == Stage::Binary && compilation.target.amd)
    KILN_TRY(checkFinishedCode(compilation));
  if (definition.stage == Stage::Binary && task.replaces)
    KILN_TRY(compareWithReplaced(compilation, *task.replaces));
  if (task.partition && definition.stage == task.last)
    partition(*compilation.module, *task.partition, compilation.result);
  compilation.result.timings.push_back(
      {stageName(definition.stage).str(), stopwatch.milliseconds()});

  if (llvm::is_contained(task.wanted, definition.stage)) {
    KILN_ASSIGN(Artifact product,
                currentProduct(compilation, definition.stage));
    compilation.made.products.push_back({definition.stage, std::move(product)});
  }
  if (definition.stage == Stage::Ir && task.emptiesFunctions)
    return compilation.table.emptyFunctions(compilation);
  return llvm::Error::success();
}

llvm::Error runStages(const Job &job, const StageTable &table,
                      JobResult &result) {
  const CompileTask &task = job.compile();
  KILN_ASSERT(task.first <= task.last);
  KILN_ASSERT((!task.partition || task.last < Stage::Asm) &&
              "only IR is split");
  KILN_ASSERT((!task.replaces || task.last == Stage::Binary) &&
              "the kernels would never be compared");
  KILN_ASSIGN(Target target, Target::parse(task.target));
  Compilation compilation{job, target, table, result};
  compilation.made.hasUncountedCode = task.hasUncountedCode;
  for (const StageDefinition &definition :
       target.amd ? table.amd : table.nvidia) {
    if (definition.stage < task.first || definition.stage > task.last)
      continue;
    if (llvm::Error error = runStage(compilation, definition))
      return inFile(compilation.origin, std::move(error));
    KILN_TRY(checkNoErrors(result.diagnostics));
    if (task.mayDivide && definition.stage == Stage::Optimized) {
      KILN_TRY(inFile(compilation.origin, divideIntoKernels(compilation)));
      if (!compilation.made.parts.empty())
        break;
    }
  }
  // Without a binary, the report can only name the kernels.
  if (task.last <= Stage::Asm && !task.continues) {
    KILN_ASSIGN(auto signatures, kernelSignatures(compilation, task.last));
    for (KernelSignature &signature : signatures)
      compilation.made.kernelNames.push_back(std::move(signature.name));
  }
  freeLater(std::move(compilation.module));
  freeLater(std::move(compilation.context));
  return llvm::Error::success();
}

} // namespace kiln
