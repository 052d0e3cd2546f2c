#include "Codegen/Amd/Assembler.h"

#include "Codegen/Amd/DualIssue.h"
#include "Codegen/Amd/IncludedFiles.h"
#include "Codegen/Amd/InstructionTracer.h"
#include "Codegen/Amd/NewerAssembly.h"
#include "Codegen/CodeGenerator.h"
#include "Codegen/Ir/NewerIr.h"
#include "Codegen/LlvmDiagnostics.h"
#include "Support/Text.h"

#include "llvm/MC/MCAsmBackend.h"
#include "llvm/MC/MCAsmInfo.h"
#include "llvm/MC/MCContext.h"
#include "llvm/MC/MCObjectFileInfo.h"
#include "llvm/MC/MCObjectWriter.h"
#include "llvm/MC/MCParser/MCAsmParser.h"
#include "llvm/MC/MCParser/MCTargetAsmParser.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/SaveAndRestore.h"
#include "llvm/Support/SourceMgr.h"

using llvm::StringRef;

namespace kiln {

constexpr unsigned includeDepthLimit = 200;
constexpr unsigned includeCountLimit = 20000;
constexpr size_t errorsShown = 10;

namespace {
/// The files being assembled, and what the assembler says about them.
struct Sources {
  Sources(const Compilation &compilation, CodeGenerator &generator)
      : compilation(compilation), syntax(*generator.llvm().getMCAsmInfo()) {
    manager.AddNewSourceBuffer(
        llvm::MemoryBuffer::getMemBufferCopy(
            text(".amdhsa_code_object_version {0}\n{1}\n",
                 generator.settings().codeObjectVersion,
                 respelled(compilation.artifact.bytes)),
            ""),
        {});
    included->prepare = [this](const Blob &bytes) {
      return prepareIncluded(bytes);
    };
    manager.setVirtualFileSystem(included);
    manager.setIncludeDirs(compilation.task.includeFolders);
    manager.setDiagHandler(
        [](const llvm::SMDiagnostic &problem, void *self) {
          static_cast<Sources *>(self)->report(problem);
        },
        this);
  }

  std::string respelled(const Blob &source) const {
    return respellAssembly(source.str(), syntax,
                           compilation.target.amd->isaVersion() / 1000);
  }

  std::string prepareIncluded(const Blob &bytes) {
    if (!isIncludingText())
      return bytes.str().str();
    unsigned depth =
        depths.lookup(manager.FindBufferContainingLoc(lexer->getLoc())) + 1;
    depths[manager.getNumBuffers() + 1] = depth;
    if (depth <= includeDepthLimit && depths.size() <= includeCountLimit)
      return respelled(decodeText(bytes));
    report(manager.GetMessage(
        lexer->getLoc(), llvm::SourceMgr::DK_Error,
        depth > includeDepthLimit
            ? text(".include is nested past the limit of {0} levels; does a "
                   "file include itself?",
                   includeDepthLimit)
            : text(".include is used past the limit of {0:N} times",
                   includeCountLimit)));
    // This ends the whole assembly, which could otherwise branch for ever.
    return ".end\n";
  }

  /// .incbin opens its file alike, but by then the lexer has left its line.
  bool isIncludingText() const {
    const char *end = lexer->getLoc().getPointer();
    const char *start =
        manager
            .getMemoryBuffer(manager.FindBufferContainingLoc(lexer->getLoc()))
            ->getBufferStart();
    StringRef before(start, end - start);
    return before.substr(before.rfind('\n') + 1)
        .split('"')
        .first.contains_insensitive(".include");
  }

  void report(const llvm::SMDiagnostic &problem) {
    if (problem.getKind() == llvm::SourceMgr::DK_Note && macros)
      macros->hear(problem.getLoc());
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
    // An unknown mnemonic costs a search for similar ones, so a file full of
    // them would take minutes. This is how .end stops the parser.
    while (errors.size() >= errorsShown && lexer &&
           lexer->isNot(llvm::AsmToken::Eof))
      lexer->Lex();
  }

  llvm::Error takeErrors() {
    if (!errors.empty() && isNewerAssembly(compilation.artifact.bytes.str()))
      errors[0].message += text("; a newer LLVM than kiln's {0} printed this "
                                "assembly, and if the line is its own, {1}",
                                LLVM_VERSION_MAJOR, adviseUsersLlvm());
    size_t limit = compilation.artifactIsUsers ? errorsShown : 1;
    llvm::Error all = llvm::Error::success();
    for (Diagnostic &error : llvm::MutableArrayRef(errors).take_front(limit))
      all = llvm::joinErrors(std::move(all), fail(std::move(error)));
    return all;
  }

  const Compilation &compilation;
  const llvm::MCAsmInfo &syntax;
  llvm::IntrusiveRefCntPtr<IncludedFiles> included =
      new IncludedFiles(compilation.artifact.bytes.size());
  llvm::SourceMgr manager;
  llvm::AsmLexer *lexer = nullptr;
  std::optional<MacroLines> macros;
  /// Of each included text, by its buffer's number.
  llvm::DenseMap<unsigned, unsigned> depths;
  std::vector<Diagnostic> errors;
  std::vector<Diagnostic> warnings;
};
} // namespace

llvm::Expected<Assembled> assembleInProcess(const Compilation &compilation,
                                            CodeGenerator &generator) {
  const llvm::TargetMachine &tables = generator.llvm();
  const llvm::Target &backEnd = tables.getTarget();
  const llvm::MCSubtargetInfo &subtarget = *tables.getMCSubtargetInfo();
  Sources sources(compilation, generator);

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
    if (!compilation.target.amd->family.allocatesSgprs() &&
        isNewerAssembly(compilation.artifact.bytes.str()))
      tracer->encodeAsNewer(compilation.target);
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
  sources.lexer = &parser->getLexer();
  if (tracer && !compilation.task.locates.empty())
    tracer->follow(sources.macros.emplace(*parser));
  for (const auto &[name, value] :
       definedSymbols(compilation, sources.warnings))
    context.setSymbolValue(*streamer, name, value);
  llvm::SaveAndRestore sharing(dualHalvesMayShareRegisters,
                               compilation.target.amd->isaVersion() >= 12000);
  bool failed = parser->Run(/*NoInitialTextSection=*/false);
  KILN_TRY(sources.takeErrors());
  if (failed)
    return fail("the assembler failed without saying why");
  return Assembled{Blob(std::string(object)), std::move(sources.warnings),
                   tracer ? tracer->finish()
                          : std::vector<TracedInstruction>()};
}

} // namespace kiln
