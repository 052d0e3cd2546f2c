#include "Codegen/Amd/FinishedCode.h"

#include "Codegen/LlvmDiagnostics.h"
#include "Rewrite/RegisterReach.h"

using llvm::StringRef;
using namespace kiln::rewrite;

namespace kiln {
namespace {

struct Excess {
  RegisterFile file;
  /// What the descriptor has, and what to do about it.
  std::string limit;
  std::string directive;
};

class Checker {
public:
  Checker(Compilation &compilation, const Elf &elf, const MovableCode &program,
          InstructionPools &pools)
      : compilation(compilation), elf(elf), program(program), pools(pools),
        reach(program, pools) {}
  llvm::Error check(const KernelEntry &kernel);

private:
  std::optional<Excess> findExcess(const Usage &usage,
                                   const KernelDescriptor &descriptor) const;
  Diagnostic describe(const KernelEntry &kernel, const Usage &usage,
                      const Excess &excess, StringRef verb);

  Compilation &compilation;
  const Elf &elf;
  const MovableCode &program;
  InstructionPools &pools;
  RegisterReach reach;
};

} // namespace

std::optional<Excess>
Checker::findExcess(const Usage &usage,
                    const KernelDescriptor &descriptor) const {
  const AmdFamily &family = compilation.target.amd->family;
  const RegisterCounts &used = usage.counts;
  // The descriptor counts SGPRs in eights, and a wave gets them in sixteens.
  unsigned sgprs = llvm::alignTo(descriptor.sgprs, 16);
  if (family.allocatesSgprs() && used[Sgprs] <= sgprs &&
      used[Sgprs] + usage.topSgprs > sgprs)
    return Excess{Sgprs,
                  text("{0} SGPRs, of which the highest {1} are {2}", sgprs,
                       usage.topSgprs,
                       usage.topSgprs == 2 ? "VCC" : "special registers"),
                  ".amdhsa_next_free_sgpr"};
  // Libraries have kernels that overstep, and their disassembly must assemble.
  if (compilation.isDisassembly)
    return std::nullopt;
  if (family.allocatesSgprs() && used[Sgprs] > sgprs)
    return Excess{Sgprs, text("{0} SGPRs", sgprs), ".amdhsa_next_free_sgpr"};
  bool sharesFile = family.accumulators == Accumulators::SharedFile;
  unsigned firstAgpr = sharesFile ? descriptor.accumulatorOffset : 0;
  if (used[Vgprs] > descriptor.vgprs && !sharesFile)
    return Excess{Vgprs, text("{0} VGPRs", descriptor.vgprs),
                  ".amdhsa_next_free_vgpr"};
  if (unsigned vgprs = std::min(firstAgpr, descriptor.vgprs);
      sharesFile && used[Vgprs] > vgprs)
    return Excess{Vgprs, text("{0} VGPRs", vgprs), ".amdhsa_accum_offset"};
  if (unsigned agprs = descriptor.vgprs - std::min(firstAgpr, descriptor.vgprs);
      used[Agprs] > agprs)
    return Excess{Agprs, text("{0} AGPRs", agprs), ".amdhsa_next_free_vgpr"};
  return std::nullopt;
}

Diagnostic Checker::describe(const KernelEntry &kernel, const Usage &usage,
                             const Excess &excess, StringRef verb) {
  Place place = usage.places[excess.file];
  const Piece &piece = program.pieces[place.piece];
  std::string instruction =
      pools[piece.waveSize]
          .decodeForText(StringRef(piece.bytes).substr(place.offset))
          .text;
  const CompileTask &task = compilation.task;
  bool isInCallee = place.piece != kernel.entry.piece;
  std::string name =
      text("{0}{1}", "vas"[excess.file], usage.counts[excess.file] - 1);
  std::string advice = "raise " + excess.directive;
  constexpr const char *clobber =
      "list the register among the inline assembly's clobbers";
  if ((task.first < Stage::Asm || task.continues) &&
      compilation.origin == inputLabel)
    advice = clobber;
  // An object does not tell what it was made from.
  if (task.first == Stage::Object && !task.continues)
    advice += text(", or {0}", clobber);
  if (isInCallee && !task.objectsAreCounted &&
      llvm::any_of(task.links, [](const Artifact &file) {
        return file.format == Format::AmdObject;
      }))
    advice = text("LLVM cannot count the registers of an object, so link the "
                  "function as LLVM IR, or raise {0} in the kernel's assembly",
                  excess.directive);
  return {.message = text("kernel {0} {1} the register {2}, in '{3}'{4}, but "
                          "its descriptor gives it {5}; {6}",
                          quoteSymbol(kernel.name), verb, name, instruction,
                          isInCallee ? " of " + quoteSymbol(piece.name) : "",
                          excess.limit, advice),
          .file = compilation.origin.str(),
          .anchors = {instruction, isInCallee ? "@" + piece.name : name,
                      "@" + kernel.name, excess.directive}};
}

llvm::Error Checker::check(const KernelEntry &kernel) {
  KILN_ASSIGN(
      KernelDescriptor descriptor,
      readDescriptor(elf, compilation.target.amd->family, kernel.symbol.name));
  for (bool throughPointers : {false, true}) {
    Usage usage = reach.of(kernel, throughPointers);
    std::optional<Excess> excess = findExcess(usage, descriptor);
    if (!excess)
      continue;
    Diagnostic diagnostic = describe(
        kernel, usage, *excess,
        throughPointers ? "calls through a pointer, and so may use" : "uses");
    // A binary that the user supplies is passed on as it is.
    if (!throughPointers && !compilation.artifactIsUsers)
      return fail(std::move(diagnostic));
    diagnostic.severity = Severity::Warning;
    compilation.result.diagnostics.push_back(std::move(diagnostic));
    break;
  }
  return llvm::Error::success();
}

llvm::Error checkFinishedCode(Compilation &compilation) {
  // A binary that is only passed through has not changed.
  if (!compilation.made.hasUncountedCode ||
      (compilation.task.first == Stage::Binary && !compilation.made.replaced))
    return llvm::Error::success();
  KILN_ASSIGN(Elf elf, Elf::read(compilation.artifact.bytes.str()));
  InstructionPools pools(compilation.target, codeObjectVersion(elf));
  llvm::Expected<MovableCode> program = MovableCode::read(elf, pools);
  if (!program) {
    compilation.result.diagnostics.push_back(
        {Severity::Warning,
         "the registers of the finished code are not checked: " +
             llvm::toString(program.takeError()),
         compilation.origin.str()});
    return llvm::Error::success();
  }
  Checker checker(compilation, elf, *program, pools);
  for (const KernelEntry &kernel : program->kernels)
    KILN_TRY(checker.check(kernel));
  return llvm::Error::success();
}

} // namespace kiln
