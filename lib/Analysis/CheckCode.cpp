// Runs all checks on a code object, and turns their problems into findings.

#include "Analysis/CheckCode.h"

#include "Analysis/Checks.h"
#include "Analysis/Descriptors.h"
#include "Analysis/Shape.h"
#include "Binary/LineTable.h"
#include "Support/Text.h"

#include "llvm/ADT/StringSet.h"

#include <deque>

using llvm::StringRef;
using namespace kiln::analysis;
using namespace kiln::rewrite;

namespace kiln {
namespace {

class Inspection {
public:
  Inspection(const Blob &bytes, const Elf &elf, Routines &routines)
      : elf(elf), routines(routines), program(routines.program), lines(bytes) {}
  llvm::Expected<std::vector<Finding>> run(const CheckTask &task);

private:
  Finding::Place describe(Place place);
  Finding &add(Finding::Kind kind, StringRef kernel, std::string message);
  void checkLoading(const CheckedKernel &kernel);
  void checkSymbols();
  std::vector<Place> otherFunctions(std::vector<Place> roots);
  void addProblems(const FlowGraph &graph, llvm::ArrayRef<Place> roots,
                   Problems problems);

  const Elf &elf;
  Routines &routines;
  const MovableCode &program;
  LineTable lines;
  std::vector<Finding> findings;
};

} // namespace

Finding::Place Inspection::describe(Place place) {
  const Piece &piece = program.pieces[place.piece];
  Finding::Place described{piece.address + place.offset};
  if (piece.hasInstructionAt(place.offset))
    described.instruction = routines.textAt(place);
  if (auto frames = lines.linesAt(*described.address); !frames.empty()) {
    described.file = frames[0].file;
    described.line = frames[0].line;
  }
  // Code that follows a function's stated size has no symbol of its own.
  for (const Piece *named = &piece; named;) {
    if (elf.findSymbol(named->name)) {
      described.inObject = {named->name, *described.address - named->address};
      break;
    }
    std::optional<Place> before = program.locate(named->address - 1);
    named = before && program.pieces[before->piece].address < named->address
                ? &program.pieces[before->piece]
                : nullptr;
  }
  return described;
}

Finding &Inspection::add(Finding::Kind kind, StringRef kernel,
                         std::string message) {
  return findings.emplace_back(Finding{.kind = kind,
                                       .opening = std::move(message),
                                       .kernel = kernel.str(),
                                       .target = program.target.id()});
}

void Inspection::checkLoading(const CheckedKernel &kernel) {
  const KernelEntry &entry = kernel.entry;
  auto addAtStart = [&](std::string message) {
    add(Finding::Descriptor, entry.name, std::move(message)).place =
        describe(entry.entry);
  };
  if (!entry.symbol.isExported())
    addAtStart(text("the kernel is local, so the runtime will not find it; add "
                    "`.globl {0}`",
                    entry.name));
  if (program.pieces[entry.entry.piece].address % kernelAlignment != 0)
    addAtStart("the kernel does not start at a multiple of 256 bytes; put "
               "`.p2align 8` before its label");
  Usage usage = routines.usageOf(entry, /*throughPointers=*/false);
  // AMD's hand-written kernels reach into the AGPRs' part of the file by the
  // names of VGPRs.
  const KernelDescriptor &descriptor = kernel.descriptor;
  if (descriptor.accumulatorOffset &&
      usage.counts[Vgprs] > descriptor.accumulatorOffset &&
      usage.counts[Vgprs] <= descriptor.vgprs) {
    if (usage.counts[Agprs])
      add(Finding::Unchecked, entry.name,
          text("the VGPRs from v{0} on are also the AGPRs from a0 on, and what "
               "passes "
               "between the two names is not checked",
               descriptor.accumulatorOffset))
          .place = describe(usage.places[Vgprs]);
    usage.counts[Vgprs] = descriptor.accumulatorOffset;
  }
  if (auto excess = findExcess(program.target.amd->family, usage, descriptor)) {
    Finding::Place place = describe(usage.places[excess->file]);
    add(Finding::Descriptor, entry.name,
        text("`{0}` uses {1}{2}, but the descriptor gives the kernel {3}; "
             "raise {4}",
             place.instruction, "vas"[excess->file],
             usage.counts[excess->file] - 1, excess->limit, excess->directive))
        .place = place;
  }
  if (usage.scratchAccess && !kernel.descriptor.hasScratch) {
    Finding::Place place = describe(*usage.scratchAccess);
    add(Finding::Descriptor, entry.name,
        text("`{0}` uses scratch memory, which the descriptor does not enable; "
             "set {1} to 1",
             place.instruction,
             routines.tables().has("architected-flat-scratch")
                 ? ".amdhsa_enable_private_segment"
                 : ".amdhsa_system_sgpr_private_segment_wavefront_offset"))
        .place = place;
  }
}

void Inspection::checkSymbols() {
  llvm::StringSet<> lookedUp;
  for (const Piece &piece : program.pieces)
    for (const auto &[offset, reference] : piece.references)
      if (!reference.target)
        lookedUp.insert(reference.symbol);
  for (const Symbol &symbol : program.undefinedSymbols)
    if (symbol.binding == llvm::ELF::STB_WEAK && lookedUp.contains(symbol.name))
      add(Finding::Descriptor, "",
          text("the weak symbol '{0}' is undefined, and ROCm's loader refuses "
               "that unless the program defines it",
               symbol.name));
}

/// Those that no call from `roots` is known to lead to.
std::vector<Place> Inspection::otherFunctions(std::vector<Place> roots) {
  std::set<size_t> addressed;
  for (const Piece &piece : program.pieces)
    for (const auto &[offset, reference] : piece.references)
      if (reference.target)
        addressed.insert(reference.target->piece);
  std::set<size_t> reached;
  auto follow = [&](std::vector<Place> entries) {
    for (Place place : routines.reachedFrom(std::move(entries)))
      reached.insert(place.piece);
  };
  follow(std::move(roots));
  std::vector<Place> others;
  for (auto [index, piece] : llvm::enumerate(program.pieces))
    // What has neither a name nor a use may be data.
    if (!reached.contains(index) && piece.hasInstructionAt(0) &&
        (elf.findSymbol(piece.name) || addressed.contains(index)))
      follow({others.emplace_back(Place{index, 0})});
  return others;
}

static void findUncheckable(const FlowGraph &graph, Problems &problems) {
  for (const Block &block : graph.blocks) {
    for (const Step &step : graph.stepsOf(block))
      if (step.instruction->kind == Instruction::Unknown)
        problems.push_back({Finding::Unchecked, &step,
                            " is not known, so neither it nor what depends on "
                            "it is checked"});
      else if (step.instruction->kind == Instruction::SkipVectors)
        problems.push_back({Finding::Unchecked, &step,
                            " can skip vector instructions, which the counters "
                            "then do not count, but the check does"});
      else if (step.instruction->isForGraphics)
        problems.push_back({Finding::Unchecked, &step,
                            " is for graphics, whose rules are not checked"});
    const Step &last = graph.stepsOf(block).back();
    if (block.exit == Block::OpaqueCall)
      problems.push_back({Finding::Unchecked, &last,
                          " calls an address that is not known, and what the "
                          "callee finds or leaves under way is not checked"});
    else if (block.exit == Block::UnknownJump)
      problems.push_back({Finding::Unchecked, &last,
                          " jumps to an address that is not known, and the "
                          "path from there is not checked"});
    else if (block.exit == Block::RunsOff && !last.instruction->isNamed("TRAP"))
      problems.push_back({Finding::Unchecked, &last,
                          " is the last of its function, but does not end it"});
  }
}

void Inspection::addProblems(const FlowGraph &graph,
                             llvm::ArrayRef<Place> roots, Problems problems) {
  auto rootOf = [&](const Problem &problem) {
    return roots[graph.blocks[problem.step->block].root].piece;
  };
  llvm::stable_sort(problems, [&](const Problem &left, const Problem &right) {
    return std::pair(graph.placeOf(*left.step), right.strength) <
           std::pair(graph.placeOf(*right.step), left.strength);
  });
  // A callee may have several copies.
  std::map<std::pair<Place, std::string>, size_t> known;
  for (Problem &problem : problems) {
    bool isUnchecked = problem.kind == Finding::Unchecked;
    Place place = graph.placeOf(*problem.step);
    auto [same, isNew] = known.try_emplace(
        {isUnchecked ? Place{rootOf(problem), -1} : place,
         problem.insert.empty() || isUnchecked
             ? problem.opening + problem.topic.str()
             : StringRef(problem.insert[0]).split(' ').first.str()},
        findings.size());
    if (!isNew) {
      findings[same->second].count += isUnchecked;
      continue;
    }
    Finding &finding =
        add(problem.kind, program.pieces[rootOf(problem)].name, "");
    finding.place = describe(place);
    finding.opening =
        (finding.place.instruction.empty()
             ? text("the instruction {0:x8}",
                    llvm::support::endian::read32le(
                        &program.pieces[place.piece].bytes[place.offset]))
             : text("`{0}`", finding.place.instruction)) +
        problem.opening;
    finding.closing = std::move(problem.closing);
    for (const Step *other : problem.related)
      finding.related.push_back(describe(graph.placeOf(*other)));
    finding.insert = std::move(problem.insert);
    finding.insertBefore = describe(graph.placeOf(*problem.insertBefore));
    finding.strength = problem.strength;
  }
}

llvm::Expected<std::vector<Finding>> Inspection::run(const CheckTask &task) {
  llvm::StringSet<> chosen(llvm::from_range, task.kernels);
  std::deque<CheckedKernel> kernels;
  std::vector<Place> roots;
  std::vector<const CheckedKernel *> owners;
  for (const KernelEntry &entry : program.kernels) {
    if (!chosen.empty() && !chosen.contains(entry.name))
      continue;
    KILN_ASSIGN(
        KernelDescriptor descriptor,
        readDescriptor(elf, program.target.amd->family, entry.symbol.name));
    checkLoading(kernels.emplace_back(entry, descriptor));
    roots.push_back(entry.entry);
    if (int64_t second = program.pieces[entry.entry.piece].secondEntry)
      roots.push_back({entry.entry.piece, second});
    owners.resize(roots.size(), &kernels.back());
  }
  checkSymbols();
  const isa::ChipRules *chip = isa::ChipRules::of(program.target);
  if (!chip) {
    add(Finding::Unchecked, "",
        text("the waits and hazards of {0} are not known; those of gfx9 to "
             "gfx120x are",
             program.target.chip()));
    return std::move(findings);
  }
  if (chosen.empty())
    llvm::append_range(roots, otherFunctions(roots));
  owners.resize(roots.size());
  if (roots.empty() && llvm::any_of(program.pieces, [](const Piece &piece) {
        return piece.hasInstructionAt(0);
      }))
    add(Finding::Unchecked, "",
        "no kernel or function starts this code; give it a label of `.type "
        "NAME,@function`");

  FlowGraph graph(routines, roots, FlowGraph::Calls::Follow);
  CheckedCode code{routines, *chip, graph, std::move(owners), task.isForRepair};
  Problems problems;
  for (auto *check : {checkWaits, checkHazards, checkSgprRewrites,
                      checkPartialForwarding, checkUnwrittenReads})
    check(code, problems);
  findUncheckable(graph, problems);
  addProblems(graph, roots, std::move(problems));
  return std::move(findings);
}

llvm::Error checkCodeObject(const Job &job, JobResult &result) {
  const auto &task = std::get<CheckTask>(job.task);
  KILN_ASSIGN(Elf elf, Elf::read(job.input.bytes.str()));
  KILN_ASSIGN(Target target, codeObjectTarget(elf));
  InstructionPools pools(target, codeObjectVersion(elf));
  Checked &checked = result.as<Checked>();
  llvm::Expected<MovableCode> program = MovableCode::read(elf, pools);
  if (!program) {
    checked.findings = {{.opening = "the code cannot be followed: " +
                                    llvm::toString(program.takeError()),
                         .target = target.id()}};
    return llvm::Error::success();
  }
  Routines routines(*program, pools);
  KILN_ASSIGN(checked.findings,
              Inspection(job.input.bytes, elf, routines).run(task));
  if (task.isForRepair)
    checked.shape = shapeOf(*program);
  return llvm::Error::success();
}

} // namespace kiln
