#include "Codegen/Assembler.h"

#include "Binary/Detect.h"
#include "Codegen/EditedAssembly.h"
#include "Codegen/InstructionTracer.h"
#include "Codegen/LlvmDiagnostics.h"
#include "Codegen/Machine.h"
#include "Codegen/Stages.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/MC/MCAsmBackend.h"
#include "llvm/MC/MCAsmInfo.h"
#include "llvm/MC/MCContext.h"
#include "llvm/MC/MCObjectFileInfo.h"
#include "llvm/MC/MCObjectWriter.h"
#include "llvm/MC/MCParser/MCAsmParser.h"
#include "llvm/MC/MCParser/MCTargetAsmParser.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/SourceMgr.h"

using llvm::StringRef;

namespace kiln {

/// The number after `directive`, unless it is missing or an expression.
static std::optional<uint64_t> numberAfter(StringRef source,
                                           StringRef directive) {
  uint64_t number = 0;
  if (findDirective(source, directive).value_or("").getAsInteger(0, number))
    return std::nullopt;
  return number;
}

/// What the assembly says wins over a default, and must agree with an option.
static llvm::Expected<unsigned> settle(const Compilation &compilation,
                                       Option option, StringRef directive,
                                       std::optional<uint64_t> written,
                                       unsigned fallback) {
  std::optional<uint64_t> wanted = compilation.options.integer(option);
  if (written && wanted && *written != *wanted)
    return fail({.message = text("--{0} is {1}, but the assembly is for {2}",
                                 infoOf(option).key, *wanted, *written),
                 .anchors = {directive.str()}});
  return written.value_or(wanted.value_or(fallback));
}

/// Older compilers wrote no version directive, but metadata 1.1 means 4.
static std::optional<uint64_t> writtenCodeObjectVersion(StringRef source) {
  if (auto version = numberAfter(source, ".amdhsa_code_object_version"))
    return version;
  std::string digits;
  llvm::copy_if(
      source.split("amdhsa.version:").second.take_until(llvm::isAlpha),
      std::back_inserter(digits), llvm::isDigit);
  return digits == "11" ? std::optional(4) : std::nullopt;
}

constexpr llvm::StringLiteral wave32 = ".amdhsa_wavefront_size32";

static std::optional<uint64_t> writtenWaveSize(StringRef source) {
  if (std::optional<uint64_t> flag = numberAfter(source, wave32))
    return *flag ? 32 : 64;
  return numberAfter(source, (Origin::waveSizeSymbol + " =").str());
}

static llvm::Expected<std::shared_ptr<Machine>>
machineFor(const Compilation &compilation, unsigned &version) {
  if (!compilation.artifactIsUsers)
    return compilation.machine;
  StringRef source = compilation.artifact.bytes.str();
  const Target &target = compilation.target;
  std::optional<uint64_t> written = writtenWaveSize(source);
  KILN_ASSIGN(unsigned waveSize, settle(compilation, Option::WaveSize, wave32,
                                        written, target.amd->family.waveSize));
  KILN_ASSIGN(version, settle(compilation, Option::CodeObjectVersion,
                              ".amdhsa_code_object_version",
                              writtenCodeObjectVersion(source),
                              defaultCodeObjectVersion));
  if (version < (target.amd->isGeneric() ? 6 : 4) || version > 6)
    return fail({.message = text("{0} cannot have code object version {1}",
                                 target.id(), version),
                 .anchors = {".amdhsa_code_object_version"}});
  std::vector<std::string> features = target.llvmFeatures();
  features.push_back(text("+wavefrontsize{0}", waveSize));
  for (StringRef feature :
       llvm::split(compilation.options.text(Option::Features), ','))
    if (!feature.empty())
      features.push_back(feature.str());
  return Machine::get({Vendor::Amd, target.chip(), std::move(features),
                       compilation.options.optLevel(), version,
                       compilation.options.flag(Option::AsmVerbose)});
}

namespace {
/// The files being assembled, and what the assembler says about them.
struct Sources {
  /// `prologue` is a line that goes before the text.
  Sources(const Compilation &compilation, StringRef prologue)
      : compilation(compilation) {
    manager.AddNewSourceBuffer(
        llvm::MemoryBuffer::getMemBufferCopy(
            (prologue + "\n" + compilation.artifact.bytes.str() + "\n").str(),
            ""),
        {});
    manager.setIncludeDirs(compilation.job.includeFolders);
    manager.setDiagHandler(
        [](const llvm::SMDiagnostic &problem, void *self) {
          static_cast<Sources *>(self)->report(problem);
        },
        this);
  }

  void report(const llvm::SMDiagnostic &problem) {
    if (problem.getKind() > llvm::SourceMgr::DK_Warning)
      return;
    bool isError = problem.getKind() == llvm::SourceMgr::DK_Error;
    Diagnostic diagnostic{isError ? Severity::Error : Severity::Warning,
                          problem.getMessage().str()};
    if (problem.getLoc().isValid()) {
      SourcePosition position = positionOf(manager, problem.getLoc());
      diagnostic.file = position.file;
      diagnostic.line = position.line;
      diagnostic.column = position.column;
    }
    if (!compilation.artifactIsUsers)
      blameGeneratedLine(diagnostic, compilation.artifact.bytes.str());
    if (diagnostic.file.empty())
      diagnostic.file = compilation.origin;
    (isError ? errors : warnings).push_back(std::move(diagnostic));
  }

  llvm::Error takeErrors() {
    size_t limit = compilation.artifactIsUsers ? 10 : 1;
    llvm::Error all = llvm::Error::success();
    for (Diagnostic &error : llvm::MutableArrayRef(errors).take_front(limit))
      all = llvm::joinErrors(std::move(all), fail(std::move(error)));
    return all;
  }

  std::vector<FileRead> includedFiles() const {
    std::vector<FileRead> files;
    for (unsigned id = 2; id <= manager.getNumBuffers(); ++id) {
      const llvm::MemoryBuffer &buffer = *manager.getMemoryBuffer(id);
      if (!isExpansion(buffer))
        files.push_back({buffer.getBufferIdentifier().str(),
                         Digest::of(buffer.getBuffer())});
    }
    return files;
  }

  const Compilation &compilation;
  llvm::SourceMgr manager;
  std::vector<Diagnostic> errors;
  std::vector<Diagnostic> warnings;
};
} // namespace

llvm::Expected<Assembled> assemble(const Compilation &compilation) {
  unsigned version = compilation.codeObjectVersion;
  KILN_ASSIGN(std::shared_ptr<Machine> machine,
              machineFor(compilation, version));
  const llvm::TargetMachine &tables = machine->llvm();
  const llvm::Target &backEnd = tables.getTarget();
  const llvm::MCSubtargetInfo &subtarget = *tables.getMCSubtargetInfo();
  Sources sources(compilation,
                  text(".amdhsa_code_object_version {0}", version));

  llvm::MCTargetOptions options;
  llvm::MCContext context(tables.getTargetTriple(), tables.getMCAsmInfo(),
                          tables.getMCRegisterInfo(), &subtarget,
                          &sources.manager, &options);
  context.setDiagnosticHandler([&](const llvm::SMDiagnostic &problem, bool,
                                   const auto &,
                                   auto &) { sources.report(problem); });
  std::unique_ptr<llvm::MCObjectFileInfo> sections(
      backEnd.createMCObjectFileInfo(context, /*PIC=*/true));
  context.setObjectFileInfo(sections.get());

  std::unique_ptr<llvm::MCCodeEmitter> emitter(
      backEnd.createMCCodeEmitter(*tables.getMCInstrInfo(), context));
  InstructionTracer *tracer = nullptr;
  if (compilation.artifactIsUsers) {
    auto tracing = std::make_unique<InstructionTracer>(std::move(emitter),
                                                       tables, sources.manager);
    tracer = tracing.get();
    emitter = std::move(tracing);
  }
  llvm::SmallString<0> object;
  llvm::raw_svector_ostream stream(object);
  std::unique_ptr<llvm::MCAsmBackend> fixups(backEnd.createMCAsmBackend(
      subtarget, *tables.getMCRegisterInfo(), options));
  auto writer = fixups->createObjectWriter(stream);
  std::unique_ptr<llvm::MCStreamer> streamer(backEnd.createMCObjectStreamer(
      tables.getTargetTriple(), context, std::move(fixups), std::move(writer),
      std::move(emitter), subtarget));
  if (tracer)
    tracer->follow(*streamer);

  std::unique_ptr<llvm::MCAsmParser> parser(llvm::createMCAsmParser(
      sources.manager, context, *streamer, *tables.getMCAsmInfo()));
  std::unique_ptr<llvm::MCTargetAsmParser> targetParser(
      backEnd.createMCAsmParser(subtarget, *parser, *tables.getMCInstrInfo(),
                                options));
  parser->setTargetParser(*targetParser);
  bool failed = parser->Run(/*NoInitialTextSection=*/false);
  KILN_TRY(sources.takeErrors());
  if (failed)
    return fail("the assembler failed without saying why");
  return Assembled{Blob(std::string(object)), std::move(sources.warnings),
                   sources.includedFiles(),
                   tracer ? tracer->finish()
                          : std::vector<TracedInstruction>()};
}

llvm::Error assembleAmd(Compilation &compilation) {
  KILN_ASSIGN(Assembled assembled, assemble(compilation));
  llvm::append_range(compilation.result.diagnostics, assembled.warnings);
  llvm::append_range(compilation.result.filesRead, assembled.filesRead);
  if (compilation.artifactIsUsers) {
    KILN_ASSIGN(assembled.object, reconcileEdits(compilation, assembled));
  }
  compilation.produce({Format::AmdObject, assembled.object});
  return llvm::Error::success();
}

} // namespace kiln
