// usage: kiln-compare-isa CODE_OBJECT...
// Compares lib/Isa with the emulator and with the compiler that made the files.
// Prints a count, a subject and an example on each line, with tabs between.

#include "Binary/Amd/CodeObject.h"
#include "Comparisons.h"
#include "Emulator/Opcodes/Opcodes.h"
#include "Support/Files.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Support/Endian.h"

#include <deque>

using namespace kiln;
using namespace kiln::emulator;

static void compareFunction(llvm::StringRef code, const Target &target,
                            unsigned waveSize, Tally &tally) {
  static llvm::StringSet<> seen;
  bool hasTrue16 = isa::ChipTables(target, "").has("true16");
  isa::ChipTables tables(target, text("+wavefrontsize{0}{1}", waveSize,
                                      hasTrue16 ? ",+real-true16" : ""));
  isa::Decoder decoder(tables);
  std::optional<Config> config = llvm::expectedToOptional(Config::of(target));
  std::deque<BoundInstruction> bound;
  for (; code.size() >= 4; code = code.substr(bound.back().decoded.size)) {
    BoundInstruction &instruction = bound.emplace_back();
    const isa::Instruction &decoded = instruction.decoded =
        decoder.decode(code);
    tally.add(config ? "instructions" : "instructions of other chips");
    if (!config || !seen.insert(text("{0} {1} {2}", target.chip(), waveSize,
                                     code.take_front(decoded.size)))
                        .second)
      continue;
    config->waveSize = waveSize;
    uint32_t firstWord = llvm::support::endian::read32le(code.data());
    if (!decoded.isValid)
      tally.add("wrong: not decoded", text("{0:x8}", firstWord));
    else if (std::string refused = bind(*config, firstWord, instruction);
             !refused.empty())
      tally.add("not emulated: " + refused, decoded.text);
    else
      compareWithEmulator(instruction, *config, tally);
  }
}

static llvm::Error compareFile(llvm::StringRef path, Tally &tally) {
  KILN_ASSIGN(Blob bytes, readFile(path));
  KILN_ASSIGN(Elf elf, Elf::read(bytes.str()));
  KILN_ASSIGN(Target target, codeObjectTarget(elf));
  const AmdFamily &family = target.amd->family;
  unsigned waveSize = family.waveSize;
  for (const Elf::Symbol &symbol : elf.symbols)
    if (symbol.name.ends_with(".kd")) {
      KILN_ASSIGN(auto descriptor, readDescriptor(elf, family, symbol.name));
      waveSize = descriptor.waveSize;
    }
  llvm::StringSet<> done;
  for (const Elf::Symbol &symbol : elf.symbols)
    if (symbol.entry->getType() == llvm::ELF::STT_FUNC &&
        done.insert(symbol.name).second) {
      KILN_ASSIGN(auto code, elf.bytesAt(symbol, symbol.entry->st_size));
      compareFunction(code, target, waveSize, tally);
    }
  return llvm::Error::success();
}

int main(int count, char **words) {
  Tally tally;
  for (const char *path : llvm::ArrayRef(words, count).drop_front())
    llvm::ExitOnError(text("{0}: ", path))(compareFile(path, tally));
  addUnconfirmedUses(tally);
  for (const auto &[subject, entry] : tally.entries)
    llvm::outs() << entry.first << '\t' << subject << '\t' << entry.second
                 << '\n';
}
