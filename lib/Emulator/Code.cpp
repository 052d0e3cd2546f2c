#include "Emulator/Code.h"

#include "Emulator/Opcodes.h"

#include "llvm/Support/Endian.h"

namespace kiln::emulator {

Code::Code(const Target &target, const Isa &isa, std::vector<Segment> segments)
    : isa(isa), segments(std::move(segments)), disassembler(target, isa) {}

void Code::decode(llvm::ArrayRef<uint8_t> bytes, Instruction &instruction) {
  uint32_t firstWord = llvm::support::endian::read32le(bytes.data());
  std::string problem;
  if (!disassembler.print(bytes, instruction)) {
    instruction.text = text(".long {0:x8}", firstWord);
    problem = "these bytes are not an instruction";
  } else if (std::string refused = bind(isa, firstWord, instruction);
             !refused.empty()) {
    problem = refused + " is not emulated";
  }
  if (problem.empty())
    return;
  instruction.uses.clear();
  instruction.vectorRegisters = 0;
  instruction.action = [problem](Wave &wave) { wave.fail(problem); };
}

const Instruction *Code::at(uint64_t address) {
  std::scoped_lock lock(mutex);
  if (auto found = decoded.find(address); found != decoded.end())
    return &found->second;
  for (const Segment &segment : segments) {
    uint64_t offset = address - segment.address;
    if (address % 4 || offset >= segment.bytes.size() ||
        segment.bytes.size() - offset < 4)
      continue;
    Instruction &instruction = decoded[address];
    instruction.address = address;
    decode(segment.bytes.drop_front(offset), instruction);
    return &instruction;
  }
  return nullptr;
}

} // namespace kiln::emulator
