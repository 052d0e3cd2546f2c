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
  words.reserve(1 << 19);
  constexpr U32 firstVgpr = 0x100, vop1 = 0x7e000000, sop1 = 0xbe800000;
  for (U32 high = 0; high < 1U << 14; ++high)
    words.push_back(high << 17 | firstVgpr);
  // The scalar operands are those of a barrier, the clock, MODE and an
  // interrupt, since other values are refused.
  for (U32 opcode = 0; opcode < 256; ++opcode)
    words.insert(words.end(),
                 {vop1 | opcode << 9, vop1 | opcode << 9 | firstVgpr,
                  sop1 | opcode << 8, sop1 | opcode << 8 | 0xc1,
                  sop1 | opcode << 8 | 0x83});
  for (U32 high = 0x8000; high < 0xc000; ++high)
    words.insert(words.end(),
                 {high << 16, high << 16 | 1, high << 16 | 0xffff});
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
  // An opcode's other bits are operands and modifiers, of which some will do.
  constexpr unsigned mostSamples = 512;
  llvm::DenseMap<const char *, unsigned> samples;
  // Returns whether another second word could tell more.
  auto offer = [&](std::array<U32, 4> words) {
    llvm::StringRef bytes(reinterpret_cast<char *>(words.data()), 16);
    isa::Instruction brief = decoder.decode(bytes, false);
    if (!brief.isValid)
      return true;
    if (++samples[brief.opcode.data()] > mostSamples)
      return false;
    BoundInstruction instruction{.decoded = decoder.decode(bytes)};
    llvm::StringRef text = instruction.decoded.text;
    // Either half of a dual instruction could be the cause of a refusal.
    if (text.contains("::") && !text.contains(":: v_dual_mov_b32"))
      return true;
    bool isBound = bind(config, words[0], instruction).empty();
    runs[isa::parseStatement(text).mnemonic.str()] |= isBound;
    if (isBound)
      samples[brief.opcode.data()] = mostSamples;
    return !isBound && brief.size > 4;
  };
  for (U32 first : firstWords())
    for (U32 second : secondWords)
      if (!offer({first, second}))
        break;
  // gfx950's scaled products have a prefix of two words.
  for (U32 opcode = 0; opcode < 128; ++opcode)
    offer({0xd3ac0000, 0x20100, 0xd3800800 | opcode << 16, 0x04020100});
  return runs;
}

int main(int count, char **words) {
  for (const char *chip : llvm::ArrayRef(words, count).drop_front())
    for (const auto &[name, runs] :
         survey(llvm::ExitOnError()(Target::parse(chip))))
      llvm::outs() << chip << ' ' << name << ' ' << runs << '\n';
}
