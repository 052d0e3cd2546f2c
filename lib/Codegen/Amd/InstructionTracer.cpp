#include "Codegen/Amd/InstructionTracer.h"

#include "llvm/MC/MCAssembler.h"
#include "llvm/MC/MCExpr.h"
#include "llvm/MC/MCInst.h"
#include "llvm/MC/MCObjectStreamer.h"

namespace kiln {

static SourcePosition positionIn(const llvm::SourceMgr &sources, unsigned id,
                                 llvm::SMLoc location) {
  if (id == 0 || isExpansion(*sources.getMemoryBuffer(id)))
    return {};
  auto [line, column] = sources.getLineAndColumn(location, id);
  return {sources.getMemoryBuffer(id)->getBufferIdentifier().str(),
          id == sources.getMainFileID() ? line - 1 : line, column};
}

SourcePosition positionOf(const llvm::SourceMgr &sources,
                          llvm::SMLoc location) {
  return positionIn(sources, sources.FindBufferContainingLoc(location),
                    location);
}

/// LLVM's own search tries every buffer, and each use of a macro adds one.
unsigned InstructionTracer::bufferHolding(llvm::SMLoc location) const {
  for (; buffersSeen < sources.getNumBuffers(); ++buffersSeen)
    buffersByEnd[sources.getMemoryBuffer(buffersSeen + 1)->getBufferEnd()] =
        buffersSeen + 1;
  auto file = buffersByEnd.lower_bound(location.getPointer());
  return file != buffersByEnd.end() &&
                 sources.getMemoryBuffer(file->second)->getBufferStart() <=
                     location.getPointer()
             ? file->second
             : 0;
}

static void noteSymbols(const llvm::MCExpr &expression,
                        TracedInstruction &instruction) {
  if (const auto *reference =
          llvm::dyn_cast<llvm::MCSymbolRefExpr>(&expression))
    instruction.symbols.push_back(reference->getSymbol().getName().str());
  if (const auto *binary = llvm::dyn_cast<llvm::MCBinaryExpr>(&expression)) {
    noteSymbols(*binary->getLHS(), instruction);
    noteSymbols(*binary->getRHS(), instruction);
  }
}

void InstructionTracer::followAddresses(const isa::Instruction &instruction,
                                        TracedInstruction &entry) const {
  using isa::Use;
  std::optional<isa::Registers> result = instruction.first(Use::Write);
  bool isCall = instruction.kind == isa::Instruction::Jump ||
                (instruction.kind == isa::Instruction::Branch && result);
  // The symbols that it names or reads. Only a call keeps them.
  Symbolic read{{}, std::exchange(entry.symbols, {})};
  read.isExact = !read.symbols.empty();
  for (const Symbolic &held : symbolic)
    if (instruction.touches(Use::Read, held.registers)) {
      llvm::append_range(read.symbols, held.symbols);
      read.isExact |= isCall && held.isExact;
    }
  llvm::sort(read.symbols);
  read.symbols.erase(llvm::unique(read.symbols), read.symbols.end());
  if (isCall) {
    entry.isIndirectCall = instruction.callsThroughRegisters() && !read.isExact;
    entry.symbols = std::exchange(read.symbols, {});
  }
  llvm::erase_if(symbolic, [&](const Symbolic &held) {
    return instruction.touches(Use::Write, held.registers);
  });
  // A call's address is computed by scalar instructions.
  if (!read.symbols.empty() && result && result->file == Sgprs &&
      !result->isSpecial()) {
    read.registers = *result;
    symbolic.push_back(std::move(read));
  }
}

void InstructionTracer::encodeInstruction(
    const llvm::MCInst &instruction, llvm::SmallVectorImpl<char> &bytes,
    llvm::SmallVectorImpl<llvm::MCFixup> &fixups,
    const llvm::MCSubtargetInfo &subtarget) const {
  size_t start = bytes.size();
  encoder->encodeInstruction(instruction, bytes, fixups, subtarget);
  if (unusedSources)
    unusedSources->fill(instruction.getOpcode(),
                        llvm::MutableArrayRef(bytes).drop_front(start));
  // Relaxation encodes a branch once more, with no section current.
  if (streamer->getAssemblerPtr()->hasLayout())
    return;

  TracedInstruction &entry = traced.emplace_back();
  fragments.push_back(streamer->getCurrentFragment());
  entry.offset = streamer->getCurFragSize();
  MacroLines::Origin origin{instruction.getLoc()};
  if (unsigned buffer = bufferHolding(origin.from); buffer && macros)
    origin = macros->originOf(origin.from, buffer);
  SourcePosition position =
      positionIn(sources, bufferHolding(origin.from), origin.from);
  entry.file = position.file;
  entry.line = position.line ? position.line + origin.linesAfter : 0;
  isa::Instruction described = describer.describe(instruction);
  entry.registers = described.counts();
  for (const llvm::MCOperand &operand : instruction)
    if (operand.isExpr())
      noteSymbols(*operand.getExpr(), entry);
  followAddresses(described, entry);
}

std::vector<TracedInstruction> InstructionTracer::finish() {
  const llvm::MCAssembler &assembler = *streamer->getAssemblerPtr();
  for (auto [entry, fragment] : llvm::zip(traced, fragments)) {
    entry.section = fragment->getParent()->getName();
    entry.offset += assembler.getFragmentOffset(*fragment);
  }
  return std::move(traced);
}

} // namespace kiln
