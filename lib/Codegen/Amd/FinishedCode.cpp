#include "Codegen/Amd/FinishedCode.h"

#include "Analysis/Descriptors.h"
#include "Codegen/LlvmDiagnostics.h"

using kiln::analysis::Excess;
using llvm::StringRef;
using namespace kiln::rewrite;

namespace kiln {
namespace {

class Checker {
public:
  Checker(Compilation &compilation, const Elf &elf, const MovableCode &program,
          InstructionPools &pools)
      : compilation(compilation), elf(elf), program(program),
        routines(program, pools) {}
  llvm::Error check(const KernelEntry &kernel);

private:
  Diagnostic describe(const KernelEntry &kernel, const Usage &usage,
                      const Excess &excess, StringRef verb);

  Compilation &compilation;
  const Elf &elf;
  const MovableCode &program;
  Routines routines;
};

} // namespace

Diagnostic Checker::describe(const KernelEntry &kernel, const Usage &usage,
                             const Excess &excess, StringRef verb) {
  Place place = usage.places[excess.file];
  const Piece &piece = program.pieces[place.piece];
  std::string instruction = routines.textAt(place);
  const CompileTask &task = compilation.task;
  bool isInCallee = place.piece != kernel.entry.piece;
  std::string name =
      text("{0}{1}", "vas"[excess.file], usage.counts[excess.file] - 1);
  std::string advice = ("raise " + excess.directive).str();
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
                      "@" + kernel.name, excess.directive.str()}};
}

llvm::Error Checker::check(const KernelEntry &kernel) {
  KILN_ASSIGN(
      KernelDescriptor descriptor,
      readDescriptor(elf, compilation.target.amd->family, kernel.symbol.name));
  for (bool throughPointers : {false, true}) {
    Usage usage = routines.usageOf(kernel, throughPointers);
    std::optional<Excess> excess =
        analysis::findExcess(compilation.target.amd->family, usage, descriptor);
    // Libraries have kernels that overstep, and their disassembly must
    // assemble.
    if (!excess || (compilation.isDisassembly && !excess->isOfSpecialSgprs))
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
