#include "Isa/UnusedSources.h"

#include "llvm/Support/Endian.h"

using namespace llvm::support::endian;

namespace kiln::isa {

void UnusedSources::fill(unsigned opcode, llvm::MutableArrayRef<char> bytes) {
  constexpr uint32_t constantZero = 0x80;
  constexpr uint32_t vop3 = 0b110101;
  constexpr uint32_t vop3p = 0b11001100;
  if (tables.generation < 10 || bytes.size() < 8 ||
      (read32le(bytes.data()) >> 26 != vop3 &&
       read32le(bytes.data()) >> 24 != vop3p))
    return;
  // The forms for DPP keep their zeros.
  if (llvm::is_contained<uint32_t>({0xE9, 0xEA, 0xFA},
                                   read32le(&bytes[4]) & 0x1FF))
    return;
  auto spell = [&] {
    return decoder.decode({bytes.data(), bytes.size()}).text;
  };
  for (unsigned shift : {0, 9, 18}) {
    uint32_t sources = read32le(&bytes[4]);
    if (sources >> shift & 0x1FF)
      continue;
    // LLVM's tables of operands are not installed. A field is spare if its
    // value makes no difference to the disassembler.
    auto [known, isNew] = isUnused.try_emplace({opcode, shift});
    std::string before = isNew ? spell() : "";
    write32le(&bytes[4], sources | (constantZero << shift));
    if (isNew)
      known->second = !before.empty() && spell() == before;
    if (!known->second)
      write32le(&bytes[4], sources);
  }
}

} // namespace kiln::isa
