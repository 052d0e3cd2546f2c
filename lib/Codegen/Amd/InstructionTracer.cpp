#include "Codegen/Amd/InstructionTracer.h"

#include "llvm/MC/MCAssembler.h"
#include "llvm/MC/MCExpr.h"
#include "llvm/MC/MCInst.h"
#include "llvm/MC/MCInstrInfo.h"
#include "llvm/MC/MCObjectStreamer.h"
#include "llvm/MC/MCRegisterInfo.h"

using llvm::StringRef;

namespace kiln {

static bool isExpansion(const llvm::MemoryBuffer &buffer) {
  return buffer.getBufferIdentifier() == "<instantiation>";
}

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
unsigned InstructionTracer::fileHolding(llvm::SMLoc location) const {
  while (buffersSeen < sources.getNumBuffers())
    if (const auto *buffer = sources.getMemoryBuffer(++buffersSeen);
        !isExpansion(*buffer))
      filesByEnd[buffer->getBufferEnd()] = buffersSeen;
  auto file = filesByEnd.lower_bound(location.getPointer());
  return file != filesByEnd.end() &&
                 sources.getMemoryBuffer(file->second)->getBufferStart() <=
                     location.getPointer()
             ? file->second
             : 0;
}

const RegisterCounts &InstructionTracer::countsOf(llvm::MCRegister reg) const {
  auto [entry, isNew] = registerCounts.try_emplace(reg.id());
  if (isNew)
    entry->second =
        RegisterCounts::of(tables.getMCRegisterInfo()->getName(reg));
  return entry->second;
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

void InstructionTracer::followAddresses(const llvm::MCInst &instruction,
                                        TracedInstruction &entry) const {
  const llvm::MCRegisterInfo &registers = *tables.getMCRegisterInfo();
  auto overlaps = [&](const llvm::MCOperand &operand, const Symbolic &held) {
    return operand.isReg() && registers.regsOverlap(held.reg, operand.getReg());
  };
  unsigned results =
      tables.getMCInstrInfo()->get(instruction.getOpcode()).getNumDefs();
  // The symbols that it names or reads. Only a call keeps them.
  Symbolic read{{}, std::move(entry.symbols)};
  read.isExact = !read.symbols.empty();
  entry.symbols.clear();
  for (const llvm::MCOperand &source : llvm::drop_begin(instruction, results))
    for (const Symbolic &held : symbolic)
      if (overlaps(source, held)) {
        read.symbols.insert(read.symbols.end(), held.symbols.begin(),
                            held.symbols.end());
        read.isExact |= entry.isCall && held.isExact;
      }
  llvm::sort(read.symbols);
  read.symbols.erase(llvm::unique(read.symbols), read.symbols.end());
  if (entry.isCall) {
    const llvm::MCOperand &target = instruction.getOperand(results);
    bool isReturn =
        results == 0 && target.isReg() &&
        StringRef(registers.getName(target.getReg())) == "SGPR30_SGPR31";
    entry.isIndirectCall = target.isReg() && !isReturn && !read.isExact;
    entry.symbols = std::exchange(read.symbols, {});
  }
  if (results == 0 || !instruction.getOperand(0).isReg())
    return;
  llvm::erase_if(symbolic, [&](const Symbolic &held) {
    return overlaps(instruction.getOperand(0), held);
  });
  read.reg = instruction.getOperand(0).getReg();
  // A call's address is computed by scalar instructions.
  if (!read.symbols.empty() && countsOf(read.reg)[Sgprs])
    symbolic.push_back(std::move(read));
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
  SourcePosition position = positionIn(
      sources, fileHolding(instruction.getLoc()), instruction.getLoc());
  entry.file = position.file;
  entry.line = position.line;
  StringRef opcode = tables.getMCInstrInfo()->getName(instruction.getOpcode());
  entry.isCall = opcode.starts_with("S_SWAP") || opcode.starts_with("S_CALL") ||
                 opcode.starts_with("S_SETPC") ||
                 opcode.starts_with("S_SET_PC");
  for (const llvm::MCOperand &operand : instruction) {
    if (operand.isReg())
      entry.registers.add(countsOf(operand.getReg()));
    else if (operand.isExpr())
      noteSymbols(*operand.getExpr(), entry);
  }
  followAddresses(instruction, entry);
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
