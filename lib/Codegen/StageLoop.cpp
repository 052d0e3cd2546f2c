#include "Codegen/StageLoop.h"

#include "Binary/Detect.h"
#include "Codegen/IrFiles.h"
#include "Codegen/LlvmDiagnostics.h"
#include "Codegen/Partition.h"
#include "Codegen/Signatures.h"
#include "Codegen/Stages.h"
#include "Support/Deadline.h"
#include "Support/Leftovers.h"

namespace kiln {
namespace {

struct StageDefinition {
  Stage stage;
  /// Makes the stage's product from the one before.
  llvm::Error (*run)(Compilation &);
};

// Objects always come from the assembly text, so that feeding a dump back
// gives the same bytes.
constexpr StageDefinition amdStages[] = {
    {Stage::Ir, nullptr},         {Stage::Linked, linkLibraries},
    {Stage::Optimized, optimize}, {Stage::Asm, emitAssembly},
    {Stage::Object, assembleAmd}, {Stage::Binary, linkCodeObject},
};

constexpr StageDefinition nvidiaStages[] = {
    {Stage::Ir, nullptr},         {Stage::Linked, linkLibraries},
    {Stage::Optimized, optimize}, {Stage::Asm, emitAssembly},
    {Stage::Binary, assemblePtx},
};

} // namespace

static llvm::ArrayRef<StageDefinition> stagesFor(Vendor vendor) {
  if (vendor == Vendor::Amd)
    return amdStages;
  return nvidiaStages;
}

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
    compilation.artifactIsUsers = true;
    return llvm::Error::success();
  }
  compilation.context = std::make_unique<llvm::LLVMContext>();
  reportLlvmDiagnostics(compilation);
  // Bitcode comes from a compiler, and its parts are verified in their turn.
  bool verify =
      !compilation.job.partition || artifact.format != Format::LlvmBitcode;
  KILN_ASSIGN(compilation.module, parseIr(artifact, *compilation.context,
                                          compilation.target.vendor(), verify));
  KILN_TRY(conformToTarget(compilation));
  if (stage == Stage::Ir)
    applyOptions(compilation);
  return llvm::Error::success();
}

static llvm::Error replace(Compilation &compilation,
                           const Replacement &replacement) {
  KILN_ASSIGN(auto original, kernelSignatures(compilation, replacement.stage));
  Compilation edited{compilation.job, compilation.options, compilation.target,
                     compilation.result, replacementLabel};
  auto loadAndCompare = [&]() -> llvm::Expected<bool> {
    KILN_TRY(load(edited, replacement.artifact, replacement.stage));
    KILN_ASSIGN(auto signatures, kernelSignatures(edited, replacement.stage));
    if (replacement.tentative && !shareAKernel(original, signatures))
      return false;
    KILN_TRY(checkKeepsKernels(original, signatures));
    return true;
  };
  llvm::Expected<bool> fits = loadAndCompare();
  if (!fits)
    return inFile(replacementLabel, fits.takeError());
  if (!*fits)
    return llvm::Error::success();

  compilation.adoptCodeOf(std::move(edited));
  compilation.result.replaced = true;
  if (replacement.stage >= Stage::Asm)
    return llvm::Error::success();
  reportLlvmDiagnostics(compilation);
  // An edit may call a library function that the original did not.
  return replacement.stage > Stage::Ir ? linkDeviceLibraries(compilation)
                                       : llvm::Error::success();
}

static Artifact currentProduct(const Compilation &compilation, Stage stage) {
  if (stage >= Stage::Asm)
    return compilation.artifact;
  if (compilation.job.bitcode && stage == compilation.job.last)
    return writeBitcode(*compilation.module, /*exact=*/true);
  return printIr(*compilation.module);
}

static llvm::Error runStage(Compilation &compilation,
                            const StageDefinition &definition) {
  const Job &job = compilation.job;
  Stopwatch stopwatch;
  KILN_TRY(definition.stage == job.first
               ? load(compilation, job.input, job.first)
               : definition.run(compilation));
  if (compilation.result.failed())
    return llvm::Error::success();
  if (job.replacement && job.replacement->stage == definition.stage)
    KILN_TRY(replace(compilation, *job.replacement));
  if (job.partition && definition.stage == job.last)
    compilation.result.parts = partition(*compilation.module);
  compilation.result.timings.push_back(
      {stageName(definition.stage).str(), stopwatch.milliseconds()});

  if (llvm::is_contained(job.wanted, definition.stage))
    compilation.result.products.push_back(
        {definition.stage, currentProduct(compilation, definition.stage)});
  return llvm::Error::success();
}

llvm::Error runStages(const Job &job, JobResult &result) {
  KILN_ASSIGN(Target target, Target::parse(job.targets.at(0)));
  Compilation compilation{job, job.options, target, result};
  for (const StageDefinition &definition : stagesFor(target.vendor())) {
    if (definition.stage < job.first || definition.stage > job.last)
      continue;
    if (llvm::Error error = runStage(compilation, definition))
      return inFile(compilation.origin, std::move(error));
    if (result.failed())
      return llvm::Error::success();
  }
  // Without a binary, the report can only name the kernels.
  if (job.last <= Stage::Asm) {
    KILN_ASSIGN(auto signatures, kernelSignatures(compilation, job.last));
    for (KernelSignature &signature : signatures)
      result.kernelNames.push_back(std::move(signature.name));
  }
  freeLater(std::move(compilation.module));
  freeLater(std::move(compilation.context));
  return llvm::Error::success();
}

} // namespace kiln
