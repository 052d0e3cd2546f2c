#pragma once

#include "Binary/Amd/Origin.h"
#include "Isa/InstructionReader.h"
#include "Rewrite/TrialAssembler.h"

#include "llvm/ADT/StringMap.h"

namespace kiln::disassembly {

/// What some bytes mean, wherever they are.
struct Instruction {
  /// The instructions that take part in pc-relative addressing.
  enum Kind : uint8_t {
    Unknown,
    Plain,
    Branch,
    /// To an address in registers, or out of the program.
    Jump,
    AddToPc,
    GetPc,
    SignExtend,
    Add,
    AddCarry,
    Subtract,
    SubtractBorrow,
    Add64,
  };
  Kind kind = Unknown;
  uint8_t size = 0;
  /// Set by `Decoder::spellAll`: whether `text` assembles to the same bytes.
  bool reencodes = false;
  RegisterCounts registers = {};
  /// Up to gfx9, VCC and the like are the highest of a wave's SGPRs. This many
  /// of those are used.
  uint8_t topSgprs = 0;
  /// Control may go on to the next instruction.
  bool fallsThrough = true;
  /// It jumps to an address in registers other than the return address.
  bool calls = false;
  /// For following an address on its way to a call: the SGPR, or lane of a
  /// VGPR, that it copies, loads through or jumps through, and the first one
  /// that it writes. Each is a number that stands for that place alone.
  std::optional<uint16_t> source, destination;
  static constexpr uint16_t firstLane = 128;
  bool loads = false;
  std::array<llvm::MCRegister, 2> written;
  std::string text;
};

/// Decodes for one chip and wave size. Code repeats itself so much that each
/// distinct instruction is decoded, printed and checked only once.
class Decoder {
public:
  Decoder(const Target &target, unsigned waveSize, unsigned version);

  /// The instruction that `code`, of four bytes or more, starts with.
  const Instruction &decode(llvm::StringRef code) { return find(code).second; }
  /// The same, and has `spellAll` fill in its text.
  const Instruction &decodeForText(llvm::StringRef code);
  /// `assembler` is what the text has to satisfy.
  void spellAll(const TrialAssembler &assembler);

  bool overwrites(const Instruction &instruction, llvm::MCRegister reg) const;
  const TrialAssembler &assembler() const { return code; }

private:
  using Entry = llvm::StringMapEntry<Instruction>;
  Entry &find(llvm::StringRef code);
  Instruction describe(llvm::StringRef code) const;

  TrialAssembler code;
  InstructionReader reader;
  /// The size of the latest instruction with each first word.
  llvm::DenseMap<uint64_t, uint8_t> likelySize;
  llvm::StringMap<Instruction, llvm::BumpPtrAllocator> known;
  std::vector<Entry *> unspelled;
};

/// The decoders for the wave sizes of one code object.
class Decoders {
public:
  Decoders(const Target &target, unsigned version)
      : target(target), version(version) {}

  Decoder &operator[](unsigned waveSize) {
    return bySize.try_emplace(waveSize, target, waveSize, version)
        .first->second;
  }
  void spellAll(unsigned assemblerWaveSize) {
    const TrialAssembler &assembler = (*this)[assemblerWaveSize].assembler();
    for (auto &[size, decoder] : bySize)
      decoder.spellAll(assembler);
  }

private:
  Target target;
  unsigned version;
  std::map<unsigned, Decoder> bySize;
};

} // namespace kiln::disassembly
