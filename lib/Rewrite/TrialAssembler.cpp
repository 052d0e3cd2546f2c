#include "Rewrite/TrialAssembler.h"

#include "Binary/Elf.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/MC/MCAsmBackend.h"
#include "llvm/MC/MCCodeEmitter.h"
#include "llvm/MC/MCInst.h"
#include "llvm/MC/MCObjectFileInfo.h"
#include "llvm/MC/MCObjectWriter.h"
#include "llvm/MC/MCParser/MCAsmParser.h"
#include "llvm/MC/MCParser/MCTargetAsmParser.h"
#include "llvm/MC/MCStreamer.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/TargetSelect.h"

using llvm::StringRef;

namespace kiln::rewrite {

static std::string featuresOf(const Target &target, unsigned waveSize) {
  std::vector<std::string> features = target.llvmFeatures();
  features.push_back(text("+wavefrontsize{0}", waveSize));
  return llvm::join(features, ",");
}

TrialAssembler::TrialAssembler(const Target &target, unsigned waveSize,
                               unsigned version)
    : ChipTables(target, featuresOf(target, waveSize)),
      codeObjectVersion(version) {
  LLVMInitializeAMDGPUAsmParser();
}

std::unique_ptr<llvm::MCContext>
TrialAssembler::createContext(const llvm::SourceMgr *sources) const {
  auto context =
      std::make_unique<llvm::MCContext>(triple, syntax.get(), registers.get(),
                                        subtarget.get(), sources, &options);
  context->setDiagnosticHandler(
      [](const auto &, bool, const auto &, auto &) {});
  return context;
}

namespace {

/// One run of the assembler.
struct Trial {
  /// `source` must outlive this.
  Trial(const TrialAssembler &code, const std::string &source)
      : code(code), context(code.createContext(&sources)),
        sections(code.backEnd.createMCObjectFileInfo(*context, /*PIC=*/true)) {
    sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(source), {});
    sources.setDiagHandler([](const llvm::SMDiagnostic &, void *) {});
    context->setObjectFileInfo(sections.get());
  }

  std::unique_ptr<llvm::MCCodeEmitter> createEmitter() const {
    return std::unique_ptr<llvm::MCCodeEmitter>(
        code.backEnd.createMCCodeEmitter(*code.instructions, *context));
  }

  bool run(llvm::MCStreamer &streamer) {
    std::unique_ptr<llvm::MCAsmParser> parser(
        llvm::createMCAsmParser(sources, *context, streamer, *code.syntax));
    std::unique_ptr<llvm::MCTargetAsmParser> targetParser(
        code.backEnd.createMCAsmParser(*code.subtarget, *parser,
                                       *code.instructions, code.options));
    parser->setTargetParser(*targetParser);
    return !parser->Run(/*NoInitialTextSection=*/false) && !context->hadError();
  }

  const TrialAssembler &code;
  llvm::SourceMgr sources;
  std::unique_ptr<llvm::MCContext> context;
  std::unique_ptr<llvm::MCObjectFileInfo> sections;
};

class InstructionSink : public llvm::MCStreamer {
public:
  using Take = llvm::function_ref<void(const llvm::MCInst &)>;
  InstructionSink(llvm::MCContext &context, Take take)
      : MCStreamer(context), take(take) {}

  void emitInstruction(const llvm::MCInst &instruction,
                       const llvm::MCSubtargetInfo &) override {
    take(instruction);
  }
  bool emitSymbolAttribute(llvm::MCSymbol *, llvm::MCSymbolAttr) override {
    return true;
  }
  void emitCommonSymbol(llvm::MCSymbol *, uint64_t, llvm::Align) override {}

private:
  Take take;
};

} // namespace

void TrialAssembler::encodeLines(
    llvm::ArrayRef<StringRef> lines,
    llvm::function_ref<void(size_t, StringRef)> take) const {
  std::string source;
  std::vector<size_t> ends;
  for (StringRef line : lines)
    ends.push_back(source.append(line).append("\n").size());
  Trial trial(*this, source);
  std::unique_ptr<llvm::MCCodeEmitter> emitter = trial.createEmitter();
  auto encode = [&](const llvm::MCInst &instruction) {
    llvm::SmallString<32> bytes;
    llvm::SmallVector<llvm::MCFixup> fixups;
    emitter->encodeInstruction(instruction, bytes, fixups, *subtarget);
    size_t position = instruction.getLoc().getPointer() - source.data();
    // A name that the parser does not know becomes a symbol.
    if (fixups.empty() && position < source.size())
      take(llvm::upper_bound(ends, position) - ends.begin(), bytes);
  };
  InstructionSink sink(*trial.context, encode);
  backEnd.createNullTargetStreamer(sink);
  trial.run(sink);
}

std::optional<std::string> TrialAssembler::assemble(StringRef source,
                                                    StringRef section) const {
  std::string whole =
      text(".amdhsa_code_object_version {0}\n{1}\n", codeObjectVersion, source);
  Trial trial(*this, whole);
  llvm::SmallString<0> object;
  llvm::raw_svector_ostream stream(object);
  std::unique_ptr<llvm::MCAsmBackend> fixups(
      backEnd.createMCAsmBackend(*subtarget, *registers, options));
  auto writer = fixups->createObjectWriter(stream);
  std::unique_ptr<llvm::MCStreamer> streamer(backEnd.createMCObjectStreamer(
      triple, *trial.context, std::move(fixups), std::move(writer),
      trial.createEmitter(), *subtarget));
  if (!trial.run(*streamer))
    return std::nullopt;
  std::optional<Elf> elf = llvm::expectedToOptional(Elf::read(object));
  const Elf::Section *found = elf ? elf->findSection(section) : nullptr;
  return found ? std::optional(found->bytes.str()) : std::nullopt;
}

} // namespace kiln::rewrite
