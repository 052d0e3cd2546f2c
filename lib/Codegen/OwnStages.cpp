// The stages of the LLVM inside kiln.

#include "Codegen/Ir/IrFiles.h"
#include "Codegen/Ir/NewerIr.h"
#include "Codegen/LlvmDiagnostics.h"
#include "Codegen/StageLoop.h"
#include "Codegen/Stages.h"

#include "llvm/IR/Instructions.h"

namespace kiln {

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

static llvm::Error loadIr(Compilation &compilation, const Artifact &artifact,
                          Stage stage) {
  compilation.context = std::make_unique<llvm::LLVMContext>();
  reportLlvmDiagnostics(compilation);
  // Bitcode comes from a compiler, and its parts are verified in their turn.
  const CompileTask &task = compilation.task;
  bool verify = !task.continues &&
                (!task.partition || artifact.format != Format::LlvmBitcode);
  KILN_ASSIGN(compilation.module, parseIr(artifact, *compilation.context,
                                          compilation.target.vendor(), verify));
  if (!task.continues)
    KILN_TRY(checkUnderstood(compilation, artifact, compilation.origin));
  KILN_TRY(conformToTarget(compilation));
  if (stage == Stage::Ir)
    applyOptions(compilation);
  return llvm::Error::success();
}

static llvm::Expected<Artifact> writeIr(Compilation &compilation,
                                        bool bitcode) {
  return bitcode ? writeBitcode(*compilation.module, /*exact=*/true)
                 : printIr(*compilation.module);
}

static llvm::Error emptyFunctions(Compilation &compilation) {
  for (llvm::Function &function : *compilation.module) {
    if (function.isDeclaration())
      continue;
    // `deleteBody` would also drop the metadata that describes the arguments.
    for (llvm::BasicBlock &block : function)
      block.dropAllReferences();
    function.erase(function.begin(), function.end());
    llvm::LLVMContext &context = function.getContext();
    auto *block = llvm::BasicBlock::Create(context, "", &function);
    if (isKernel(function))
      llvm::ReturnInst::Create(context, block);
    else
      new llvm::UnreachableInst(context, block);
  }
  return llvm::Error::success();
}

const StageTable ownStages = {
    amdStages,      nvidiaStages,        loadIr,           writeIr,
    emptyFunctions, linkDeviceLibraries, assembleInProcess};

} // namespace kiln
