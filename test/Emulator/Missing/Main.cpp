// usage: kiln-missing-instructions CHIP...
// Prints each chip, then a mnemonic that it has, then 1 if the emulator runs
// some form of it and 0 if not.
//
// LLVM does not install the tables that say which chip has which opcode, but
// its disassembler is made from them. So this offers the disassembler every
// value of the bits in which an encoding can hold its opcode.

#include "Emulator/Opcodes/Opcodes.h"
#include "Isa/Decoder.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/Support/raw_ostream.h"

#include <map>

using namespace kiln;
using namespace kiln::emulator;

static std::vector<U32> firstWords() {
  std::vector<U32> words;
  constexpr U32 firstVgpr = 0x100, vop1 = 0x7e000000, sop1 = 0xbe800000;
  for (U32 high = 0; high < 1U << 14; ++high)
    words.push_back(high << 17 | firstVgpr);
  for (U32 opcode = 0; opcode < 256; ++opcode)
    words.insert(words.end(),
                 {vop1 | opcode << 9, vop1 | opcode << 9 | firstVgpr,
                  sop1 | opcode << 8, sop1 | opcode << 8 | 0xc1});
  for (U32 high = 0x8000; high < 0xc000; ++high)
    words.push_back(high << 16);
  // 0x7c is gfx12's "no scalar address".
  for (U32 high = 0xc0000000 >> 13; high < 1U << 19; ++high)
    words.insert(words.end(), {high << 13, high << 13 | 0x7c});
  return words;
}

/// Operands that suit one encoding or another: none; one, two or three VGPRs;
/// and the ways to say "no scalar address".
constexpr U32 secondWords[] = {0,          0x100,      0x20100,    0x04020100,
                               0x1c020100, 0x007c0000, 0x007d0000, 0x007f0000};

static std::map<std::string, bool> survey(const Target &target) {
  Config config = llvm::cantFail(Config::of(target));
  config.waveSize = target.amd->family.waveSize;
  isa::ChipTables tables(target, config.features(target));
  isa::Decoder decoder(tables);
  std::map<std::string, bool> runs;
  // An opcode's other bits are operands and modifiers, of which a few will do.
  llvm::DenseMap<const char *, unsigned> samples;
  for (U32 first : firstWords())
    for (U32 second : secondWords) {
      std::array<U32, 4> words = {first, second};
      llvm::StringRef bytes(reinterpret_cast<char *>(words.data()), 16);
      isa::Instruction brief = decoder.decode(bytes, false);
      if (!brief.isValid || ++samples[brief.opcode.data()] > 64)
        continue;
      BoundInstruction instruction{.decoded = decoder.decode(bytes)};
      llvm::StringRef text = instruction.decoded.text;
      // Either half of a dual instruction could be the cause of a refusal.
      if (text.contains("::") && !text.contains(":: v_dual_mov_b32"))
        continue;
      runs[isa::parseStatement(text).mnemonic.str()] |=
          bind(config, first, instruction).empty();
    }
  return runs;
}

int main(int count, char **words) {
  for (const char *chip : llvm::ArrayRef(words, count).drop_front())
    for (const auto &[name, runs] :
         survey(llvm::ExitOnError()(Target::parse(chip))))
      llvm::outs() << chip << ' ' << name << ' ' << runs << '\n';
}
