#include "Rewrite/Disassemble.h"

#include "Binary/Amd/CodeObject.h"
#include "Rewrite/ProgramPrinter.h"
#include "Support/Demangle.h"
#include "Support/Text.h"

using namespace kiln::rewrite;

namespace kiln {

/// "'f'" or "'f' and 2 more functions"; empty if `isAffected` holds for none.
static std::string
listFunctions(const MovableCode &program,
              llvm::function_ref<bool(const Piece &)> isAffected) {
  std::vector<const Piece *> affected;
  for (const Section &section : program.sections)
    for (size_t index : section.pieces)
      if (isAffected(program.pieces[index]))
        affected.push_back(&program.pieces[index]);
  if (affected.empty())
    return "";
  std::string first = "'" + printable(functionName(affected[0]->name)) + "'";
  if (affected.size() == 1)
    return first;
  return first + " and " + countOf(affected.size() - 1, "more function");
}

static void warnOfLosses(const MovableCode &program, bool isPatch,
                         JobResult &result) {
  auto warn = [&](std::string message) {
    result.diagnostics.push_back(
        {Severity::Warning, std::move(message), inputLabel.str()});
  };
  std::string undecoded = listFunctions(
      program, [](const Piece &piece) { return piece.undecodedWords > 0; });
  if (!undecoded.empty() && !isPatch)
    warn(text("inserting or removing lines is unsafe in {0}: words that could "
              "not be decoded may hide a branch",
              undecoded));
  std::string hidden = listFunctions(
      program, [](const Piece &piece) { return piece.hidesAddresses; });
  if (!hidden.empty())
    warn(text("{0} is unsafe: an address in {1} depends on the program counter "
              "in a way that kiln cannot turn into a label",
              isPatch ? "a patch that moves code or data"
                      : "inserting or removing lines",
              hidden));
  if (program.hadDebugInformation)
    warn("debug information is dropped");
  if (!program.droppedSections.empty())
    warn(text("assembly cannot hold {0}, which is dropped",
              listWith("and", program.droppedSections)));
}

static llvm::Expected<Elf> readElf(const Artifact &codeObject) {
  llvm::Expected<Elf> elf = Elf::read(codeObject.bytes.str());
  if (!elf)
    return fail("truncated or damaged: {0}", llvm::toString(elf.takeError()));
  return elf;
}

llvm::Error disassembleCodeObject(const Job &job, JobResult &result) {
  const auto &task = std::get<DisassembleTask>(job.task);
  KILN_ASSIGN(Elf elf, readElf(job.input));
  KILN_ASSIGN(Target target, codeObjectTarget(elf));
  InstructionPools pools(target, codeObjectVersion(elf));
  KILN_ASSIGN(MovableCode program, MovableCode::read(elf, pools));
  auto finish = [&] {
    warnOfLosses(program, task.edited.has_value(), result);
    result.made = Blob(printProgram(program, pools));
    return llvm::Error::success();
  };
  if (!task.edited) {
    if (!task.kernels.empty())
      keepKernels(program, task.kernels);
    return finish();
  }
  KILN_ASSIGN(Elf editedElf, readElf(*task.edited));
  KILN_ASSIGN(MovableCode edited, MovableCode::read(editedElf, pools));
  keepKernels(edited, task.kernels);
  KILN_TRY(graftKernels(program, edited));
  return finish();
}

} // namespace kiln
