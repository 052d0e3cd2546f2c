// Each function is followed from its entry along its branches, so that data
// among the code is never taken for instructions. One that makes calls is taken
// to call every function whose address it computes or loads from the GOT. If
// there is none, it calls through a pointer, and may reach any function that
// data points to.

#include "Codegen/FinishedCode.h"

#include "Codegen/LlvmDiagnostics.h"
#include "Disassembly/Program.h"

using llvm::StringRef;
using namespace kiln::disassembly;

namespace kiln {
namespace {

/// The instructions that reach furthest into each register file.
struct Usage {
  RegisterCounts counts = {};
  std::array<Place, RegisterFileCount> places;
  unsigned topSgprs = 0;

  void add(const Usage &other) {
    for (RegisterFile file : {Vgprs, Agprs, Sgprs})
      if (other.counts[file] > counts[file]) {
        counts[file] = other.counts[file];
        places[file] = other.places[file];
      }
    topSgprs = std::max(topSgprs, other.topSgprs);
  }
};

struct Summary {
  Usage usage;
  /// In other pieces.
  std::set<Place> successors;
  bool callsThroughPointer = false;
};

struct Excess {
  RegisterFile file;
  /// What the descriptor has, and what to do about it.
  std::string limit;
  std::string directive;
};

class Checker {
public:
  Checker(Compilation &compilation, const Elf &elf, const Program &program,
          Decoders &decoders)
      : compilation(compilation), elf(elf), program(program),
        decoders(decoders) {}
  llvm::Error check(const Kernel &kernel);

private:
  const Summary &summaryOf(Place entry);
  std::optional<Place> codeAddressedBy(const Reference &reference) const;
  Usage usageOf(const Kernel &kernel, bool throughPointers);
  std::optional<Excess> findExcess(const Usage &usage,
                                   const KernelDescriptor &descriptor) const;
  Diagnostic describe(const Kernel &kernel, const Usage &usage,
                      const Excess &excess, StringRef verb);

  Compilation &compilation;
  const Elf &elf;
  const Program &program;
  Decoders &decoders;
  std::map<Place, Summary> summaries;
};

} // namespace

std::optional<Place>
Checker::codeAddressedBy(const Reference &reference) const {
  if (!reference.target)
    return std::nullopt;
  const Piece &piece = program.pieces[reference.target->piece];
  if (piece.isCode)
    return reference.target;
  auto entry = piece.references.find(reference.target->offset);
  if (piece.name != ".got" || entry == piece.references.end() ||
      !entry->second.target ||
      !program.pieces[entry->second.target->piece].isCode)
    return std::nullopt;
  return entry->second.target;
}

const Summary &Checker::summaryOf(Place entry) {
  auto [known, isNew] = summaries.try_emplace(entry);
  Summary &summary = known->second;
  if (!isNew)
    return summary;
  const Piece &piece = program.pieces[entry.piece];
  Decoder &decoder = decoders[piece.waveSize];
  std::vector<bool> seen(piece.bytes.size() / 4);
  std::vector<Place> pending = {entry};
  std::vector<Place> addressed;
  bool calls = false;
  bool addressesCode = false;
  while (!pending.empty()) {
    Place place = pending.back();
    pending.pop_back();
    auto word = static_cast<uint64_t>(place.offset) / 4;
    if (place.piece != entry.piece) {
      summary.successors.insert(place);
    } else if (word < seen.size() && !seen[word]) {
      seen[word] = true;
      const Instruction &next =
          decoder.decode(StringRef(piece.bytes).substr(word * 4));
      summary.usage.add({next.registers, {place, place, place}, next.topSgprs});
      calls |= next.calls;
      if (next.fallsThrough)
        pending.push_back({place.piece, place.offset + next.size});
      auto reference = piece.references.find(place.offset);
      std::optional<Place> target = reference == piece.references.end()
                                        ? std::nullopt
                                        : codeAddressedBy(reference->second);
      bool branches =
          next.kind == Instruction::Branch || next.kind == Instruction::AddToPc;
      addressesCode |= target && !branches;
      if (target)
        (branches ? pending : addressed).push_back(*target);
    }
    if (pending.empty() && calls)
      pending = std::exchange(addressed, {});
  }
  summary.callsThroughPointer = calls && !addressesCode;
  return summary;
}

Usage Checker::usageOf(const Kernel &kernel, bool throughPointers) {
  const Piece &own = program.pieces[kernel.entry.piece];
  std::vector<Place> pending = {
      kernel.entry,
      {kernel.entry.piece, static_cast<int64_t>(own.secondEntry)}};
  std::set<Place> reached;
  Usage usage;
  while (!pending.empty()) {
    Place entry = pending.back();
    pending.pop_back();
    // A kernel's address may be taken, but nothing calls one.
    if ((entry.piece != kernel.entry.piece && entry.offset == 0 &&
         program.pieces[entry.piece].isKernel) ||
        !reached.insert(entry).second)
      continue;
    const Summary &summary = summaryOf(entry);
    usage.add(summary.usage);
    llvm::append_range(pending, summary.successors);
    if (!summary.callsThroughPointer || !std::exchange(throughPointers, false))
      continue;
    for (const Piece &data : program.pieces)
      for (const auto &[offset, reference] : data.references)
        if (reference.kind == Reference::Pointer && reference.target &&
            program.pieces[reference.target->piece].isCode)
          pending.push_back(*reference.target);
  }
  return usage;
}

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

Diagnostic Checker::describe(const Kernel &kernel, const Usage &usage,
                             const Excess &excess, StringRef verb) {
  Place place = usage.places[excess.file];
  const Piece &piece = program.pieces[place.piece];
  std::string instruction =
      decoders[piece.waveSize]
          .decodeForText(StringRef(piece.bytes).substr(place.offset))
          .text;
  const Job &job = compilation.job;
  bool isInCallee = place.piece != kernel.entry.piece;
  std::string name =
      text("{0}{1}", "vas"[excess.file], usage.counts[excess.file] - 1);
  std::string advice = "raise " + excess.directive;
  constexpr const char *clobber =
      "list the register among the inline assembly's clobbers";
  if (job.first < Stage::Asm && compilation.origin == inputLabel)
    advice = clobber;
  // An object does not tell what it was made from.
  if (job.first == Stage::Object)
    advice += text(", or {0}", clobber);
  if (isInCallee && !job.objectsAreCounted &&
      llvm::any_of(job.links, [](const Artifact &file) {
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

llvm::Error Checker::check(const Kernel &kernel) {
  KILN_ASSIGN(
      KernelDescriptor descriptor,
      readDescriptor(elf, compilation.target.amd->family, kernel.symbol.name));
  for (bool throughPointers : {false, true}) {
    Usage usage = usageOf(kernel, throughPointers);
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
  if (!compilation.result.hasUncountedCode ||
      (compilation.job.first == Stage::Binary && !compilation.result.replaced))
    return llvm::Error::success();
  KILN_ASSIGN(Elf elf, Elf::read(compilation.artifact.bytes.str()));
  Decoders decoders(compilation.target, codeObjectVersion(elf));
  llvm::Expected<Program> program = Program::read(elf, decoders);
  if (!program) {
    compilation.result.diagnostics.push_back(
        {Severity::Warning,
         "the registers of the finished code are not checked: " +
             llvm::toString(program.takeError()),
         compilation.origin.str()});
    return llvm::Error::success();
  }
  Checker checker(compilation, elf, *program, decoders);
  for (const Kernel &kernel : program->kernels)
    KILN_TRY(checker.check(kernel));
  return llvm::Error::success();
}

} // namespace kiln
