#include "Emulator/Code.h"

#include "Emulator/Opcodes/Opcodes.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Endian.h"

namespace kiln::emulator {

Code::Code(const Target &target, const Config &config,
           std::vector<Segment> segments)
    : config(config), segments(std::move(segments)),
      tables(target, config.features(target)), decoder(tables) {}

static void noteFootprint(BoundInstruction &instruction) {
  auto &footprint = instruction.footprint;
  for (const RegisterUse &use : instruction.uses)
    for (RegisterSet::Piece piece : RegisterSet::piecesOf(use.registers)) {
      auto *same =
          std::ranges::find(footprint, piece.word, &RegisterSet::Piece::word);
      if (same != footprint.end())
        same->bits |= piece.bits;
      else if (piece.bits)
        footprint.push_back(piece);
    }
}

void Code::decode(llvm::ArrayRef<uint8_t> bytes,
                  BoundInstruction &instruction) {
  uint32_t firstWord = llvm::support::endian::read32le(bytes.data());
  std::string problem;
  instruction.decoded = decoder.decode(llvm::toStringRef(bytes));
  instruction.end = instruction.address + instruction.decoded.size;
  if (!instruction.decoded.isValid) {
    instruction.decoded.text = text(".long {0:x8}", firstWord);
    problem = "these bytes are not an instruction";
  } else if (std::string refused = bind(config, firstWord, instruction);
             !refused.empty()) {
    problem = refused + " is not emulated";
  }
  if (problem.empty())
    return noteFootprint(instruction);
  instruction.uses.clear();
  instruction.vectorRegisters = 0;
  instruction.action = [problem](Wave &wave) {
    wave.fail(LaunchFinding::NotEmulated, problem);
  };
}

const BoundInstruction *Code::at(uint64_t address) {
  std::scoped_lock lock(mutex);
  if (auto found = decoded.find(address); found != decoded.end())
    return &found->second;
  for (const Segment &segment : segments) {
    uint64_t offset = address - segment.address;
    if (address % 4 || offset >= segment.bytes.size() ||
        segment.bytes.size() - offset < 4)
      continue;
    BoundInstruction &instruction = decoded[address];
    instruction.address = address;
    instruction.number = decoded.size() - 1;
    decode(segment.bytes.drop_front(offset), instruction);
    return &instruction;
  }
  return nullptr;
}

} // namespace kiln::emulator
