// Between the stages the code is IR's text, as that clang reads it. Each run
// keeps the order of uses, so together they make what one run would.

#include "UsersLlvm/ClangStages.h"

#include "Binary/Amd/NewerTriples.h"
#include "Codegen/CodeGenerator.h"
#include "Codegen/Ir/IrFiles.h"
#include "Codegen/Libraries/AmdLibraries.h"
#include "Codegen/Libraries/Link.h"
#include "Codegen/LlvmDiagnostics.h"
#include "Codegen/Stages.h"
#include "IrText/Functions.h"
#include "IrText/Respell.h"
#include "Support/Files.h"
#include "UsersLlvm/ClangAssembler.h"
#include "UsersLlvm/EditIr.h"
#include "UsersLlvm/Outline.h"
#include "UsersLlvm/RunClang.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Bitcode/BitcodeReader.h"

using llvm::StringRef;
using Words = std::vector<std::string>;

namespace kiln {

static void add(Words &words, std::initializer_list<std::string> more) {
  words.insert(words.end(), more);
}

static std::string respelledFor(const Job &job, StringRef ir) {
  return irtext::respell(ir, job.tools.llvm.version).value_or(ir.str());
}

/// What the compilation has settled, in clang's words.
static Words targetArguments(const Compilation &compilation) {
  const CodeGenerator::Key &settings = compilation.generator->settings();
  Words words = irArguments(vendorTriple(settings.vendor));
  add(words, {text("-O{0}", settings.optLevel)});
  if (compilation.target.amd)
    add(words, {"-mcpu=" + compilation.target.id(),
                text("-mcode-object-version={0}", settings.codeObjectVersion)});
  else
    add(words, {"-march=" + settings.chip});
  for (const std::string &feature : settings.features) {
    if (feature.starts_with("+ptx"))
      add(words, {"--cuda-feature=" + feature});
    else if (feature == "+wavefrontsize64")
      add(words, {"-mwavefrontsize64"});
    else if (!llvm::is_contained(compilation.target.llvmFeatures(), feature))
      add(words, {"-Xclang", "-target-feature", "-Xclang", feature});
  }
  if (settings.shortPointers)
    add(words, {"-Xclang", "-fcuda-short-ptr", "-mllvm", "--nvptx-short-ptr"});
  for (const std::string &option : compilation.options.list(Option::Mllvm))
    add(words, {"-mllvm", option});
  llvm::append_range(words, compilation.options.list(Option::Remarks));
  return words;
}

static llvm::Error setIr(Compilation &compilation, std::string ir) {
  compilation.artifact = {Format::LlvmText, Blob(std::move(ir))};
  // A named type would get a new name in a context that has seen it.
  compilation.module.reset();
  compilation.context = std::make_unique<llvm::LLVMContext>();
  reportLlvmDiagnostics(compilation);
  return outlineOf(compilation.artifact.bytes.str(), *compilation.context,
                   compilation.target.vendor())
      .moveInto(compilation.module);
}

static ClangRun runOnIr(const Compilation &compilation, Words arguments) {
  return {.arguments = std::move(arguments),
          .input = compilation.artifact.bytes,
          .label = compilation.artifactIsUsers ? compilation.origin : ""};
}

/// Has clang turn the IR into other IR.
static llvm::Error transform(Compilation &compilation, ClangRun run) {
  addIrOutput(run.arguments);
  KILN_ASSIGN(Blob ir, runClang(compilation.job, compilation.result, run));
  compilation.artifactIsUsers = false;
  return setIr(compilation, irtext::madeReadable(ir.str().str()));
}

/// The IR as text that the clang reads.
static llvm::Expected<std::string> textOf(const Job &job, JobResult &result,
                                          const Artifact &ir,
                                          std::optional<Vendor> vendor) {
  if (ir.format == Format::LlvmText)
    return respelledFor(job, ir.bytes.str());
  // The run puts the triple that it is given in place of the module's.
  std::string triple = llvm::expectedToOptional(
                           llvm::getBitcodeTargetTriple({ir.bytes.str(), ""}))
                           .value_or("");
  if (triple.empty())
    triple = vendorTriple(vendor.value_or(Vendor::Amd));
  ClangRun run{irArguments(triple), ir.bytes};
  addNoPasses(run.arguments);
  addIrOutput(run.arguments);
  KILN_ASSIGN(Blob printed, runClang(job, result, run));
  return respelledFor(job, irtext::madeReadable(printed.str().str()));
}

static llvm::Error loadIr(Compilation &compilation, const Artifact &artifact,
                          Stage stage) {
  const Job &job = compilation.job;
  KILN_ASSIGN(std::string ir, textOf(job, compilation.result, artifact,
                                     compilation.target.vendor()));
  compilation.artifactIsUsers = artifact.format == Format::LlvmText;
  KILN_TRY(setIr(compilation, withKernelsExported(ir)));
  KILN_TRY(conformToTarget(compilation));
  ir = withTargetSettings(compilation.artifact.bytes.str(), compilation);
  if (stage == Stage::Ir)
    ir = respelledFor(job, withOptions(ir, compilation));
  return setIr(compilation, std::move(ir));
}

static llvm::Expected<Artifact> writeIr(Compilation &compilation,
                                        bool bitcode) {
  // No later stage will find the faults of what is only passed on.
  if (!bitcode &&
      (!compilation.artifactIsUsers || compilation.task.last >= Stage::Asm))
    return compilation.artifact;
  ClangRun run = runOnIr(compilation, targetArguments(compilation));
  addNoPasses(run.arguments);
  addIrOutput(run.arguments, /*bitcode=*/true);
  KILN_ASSIGN(Blob written, runClang(compilation.job, compilation.result, run));
  return bitcode ? Artifact{Format::LlvmBitcode, written}
                 : compilation.artifact;
}

static llvm::Error emptyFunctions(Compilation &compilation) {
  Blob emptied(irtext::withoutBodies(compilation.artifact.bytes.str()));
  return loadIr(compilation, {Format::LlvmText, emptied}, Stage::Ir);
}

/// Links what the module needs from `bitcode`, as internal symbols.
static llvm::Error linkNeeded(Compilation &compilation, const Blob &bitcode) {
  ClangRun run = runOnIr(compilation, targetArguments(compilation));
  run.files = {bitcode};
  addNoPasses(run.arguments);
  add(run.arguments, {"-Xclang", "-mlink-builtin-bitcode", "-Xclang",
                      clangFile(0), "-Wno-linker-warnings"});
  // The library's functions take their mode from this.
  llvm::DenormalMode mode = commonDenormalMode(*compilation.module)
                                .value_or(llvm::DenormalMode::getDynamic());
  add(run.arguments, {"-Xclang", "-fdenormal-fp-math-f32=" + mode.str()});
  return transform(compilation, std::move(run));
}

static bool declaresPrintf(const Compilation &compilation) {
  const llvm::Function *function = compilation.module->getFunction("printf");
  return function && function->isDeclaration();
}

static llvm::Error linkDeviceLibrariesWithClang(Compilation &compilation) {
  auto link = [&](StringRef path) -> llvm::Error {
    // Libraries that old are readable, so kiln's own LLVM can tell whether the
    // functions that the module calls are sound.
    if (path.ends_with("ockl.bc") && areAmdLibrariesOutdated(compilation))
      KILN_TRY(linkAmdLibraries(compilation));
    KILN_ASSIGN(Blob library, mapFile(path));
    bool lackedPrintf = declaresPrintf(compilation);
    KILN_TRY(linkNeeded(compilation, library));
    if (lackedPrintf && !declaresPrintf(compilation))
      return failIn(path, "its printf prints nothing with this LLVM; {0}",
                    compilation.job.tools.deviceLibraryAdvice);
    return llvm::Error::success();
  };
  bool links = !compilation.options.flag(Option::NoDeviceLibs);
  if (compilation.target.nvidia) {
    if (!links)
      return llvm::Error::success();
    KILN_ASSIGN(std::string path, neededLibdevice(compilation));
    return path.empty() ? llvm::Error::success() : link(path);
  }
  if (links)
    KILN_TRY(forEachNeededAmdLibrary(compilation, link));
  StringRef ir = compilation.artifact.bytes.str();
  if (!ir.contains("@__oclc_") && !ir.contains(workItemFence))
    return llvm::Error::success();
  return setIr(compilation, withAmdDefinitions(ir, compilation));
}

static llvm::Error linkUsersLibrary(Compilation &compilation,
                                    const Artifact &file, StringRef label) {
  Compilation library{compilation.job, compilation.target, compilation.table,
                      compilation.result, label};
  KILN_ASSIGN(std::string ir, textOf(compilation.job, compilation.result, file,
                                     compilation.target.vendor()));
  KILN_TRY(setIr(library, ir));
  library.artifactIsUsers = file.format == Format::LlvmText;
  KILN_TRY(conformToTarget(library));
  library.generator = compilation.generator;
  KILN_ASSIGN(Artifact bitcode, writeIr(library, /*bitcode=*/true));
  return linkNeeded(compilation, bitcode.bytes);
}

static llvm::Error linkWithClang(Compilation &compilation) {
  for (auto [index, file] : llvm::enumerate(compilation.task.links))
    if (std::string label = linkLabel(index); isLlvm(file.format))
      KILN_TRY(inFile(label, linkUsersLibrary(compilation, file, label)));
  return linkDeviceLibrariesWithClang(compilation);
}

static llvm::Error optimizeWithClang(Compilation &compilation) {
  if (compilation.options.flag(Option::SkipOpt))
    return llvm::Error::success();
  ClangRun run = runOnIr(compilation, targetArguments(compilation));
  if (compilation.options.flag(Option::Internalize))
    add(run.arguments, {"-mllvm", "-amdgpu-internalize-symbols"});
  KILN_TRY(transform(compilation, std::move(run)));
  // Passes may have added calls, as the one that lowers printf does.
  return linkDeviceLibrariesWithClang(compilation);
}

/// LLVM deletes a function that needs a feature which the chip lacks, with no
/// more than a remark. The libraries have such functions for other chips.
static llvm::Error checkNoneDropped(const Compilation &compilation) {
  for (const llvm::Function &function : *compilation.module) {
    StringRef name = function.getName();
    StringRef cause = StringRef(compilation.result.log)
                          .split(("removing function '" + name + "': ").str())
                          .second.split(" [")
                          .first;
    if (cause.empty() || name.starts_with("__oc"))
      continue;
    return fail(
        {.message = text("cannot compile {0} for {1}: {2}, so LLVM "
                         "would drop the function",
                         quoteSymbol(name), compilation.target.id(), cause),
         .anchors = {("@" + name).str()}});
  }
  return llvm::Error::success();
}

static llvm::Error emitWithClang(Compilation &compilation) {
  KILN_TRY(checkDefined(compilation));
  ClangRun run = runOnIr(compilation, targetArguments(compilation));
  addNoPasses(run.arguments);
  // clang heeds -ffp-contract only for source.
  if (compilation.generator->settings().fusesEverywhere)
    run.input = Blob(withContraction(run.input.str()));
  add(run.arguments, {"-S", compilation.options.flag(Option::AsmVerbose)
                                ? "-fverbose-asm"
                                : "-fno-verbose-asm"});
  if (compilation.target.amd)
    add(run.arguments, {"-Rpass=amdgpu-remove-incompatible-functions"});
  KILN_ASSIGN(Blob assembly,
              runClang(compilation.job, compilation.result, run));
  KILN_TRY(checkNoneDropped(compilation));
  // Assembly that comes back from a dump is spelled so too.
  return produceAssembly(compilation,
                         withClassicTargetIds(assembly).str().str());
}

constexpr StageDefinition amdStages[] = {
    {Stage::Ir, nullptr},
    {Stage::Linked, linkWithClang},
    {Stage::Optimized, optimizeWithClang},
    {Stage::Asm, emitWithClang},
    {Stage::Object, assembleAmd},
    {Stage::Binary, linkCodeObject},
};

constexpr StageDefinition nvidiaStages[] = {
    {Stage::Ir, nullptr},
    {Stage::Linked, linkWithClang},
    {Stage::Optimized, optimizeWithClang},
    {Stage::Asm, emitWithClang},
    {Stage::Binary, assemblePtx},
};

const StageTable clangStages = {amdStages,        nvidiaStages,
                                loadIr,           writeIr,
                                emptyFunctions,   linkDeviceLibrariesWithClang,
                                assembleWithClang};

llvm::Error importWithClang(const Job &job, JobResult &result) {
  KILN_ASSIGN(std::string ir, textOf(job, result, job.input, std::nullopt));
  llvm::LLVMContext context;
  KILN_ASSIGN(auto outline, outlineOf(ir, context, std::nullopt));
  return importTarget(*outline, result);
}

} // namespace kiln
