#include "Rewrite/InstructionPool.h"

#include "Support/Assert.h"

#include "llvm/Support/Endian.h"

using llvm::StringRef;
using llvm::support::endian::read32le;

namespace kiln::rewrite {

InstructionPool::InstructionPool(const Target &target, unsigned waveSize,
                                 unsigned version)
    : code(target, waveSize, version), decoder(code) {}

InstructionPool::Entry &InstructionPool::find(StringRef bytes) {
  uint8_t &size = likelySize[read32le(bytes.data())];
  if (auto found = known.find(bytes.take_front(size));
      found != known.end() && found->second.kind != Instruction::Unknown)
    return *found;
  SpelledInstruction instruction{decoder.decode(bytes, /*withText=*/false)};
  // Each walk over code goes on by this much.
  KILN_ASSERT(instruction.size >= 4 && instruction.size <= bytes.size());
  size = instruction.size;
  return *known.try_emplace(bytes.take_front(size), std::move(instruction))
              .first;
}

const SpelledInstruction &InstructionPool::decodeForText(StringRef bytes) {
  Entry &entry = find(bytes);
  if (entry.second.kind != Instruction::Unknown && entry.second.text.empty()) {
    entry.second.text = decoder.decode(bytes).text;
    unspelled.push_back(&entry);
  }
  return entry.second;
}

void InstructionPool::spellAll(const TrialAssembler &assembler) {
  std::vector<StringRef> lines;
  lines.reserve(unspelled.size());
  for (const Entry *entry : unspelled)
    lines.push_back(entry->second.text);
  assembler.encodeLines(lines, [&](size_t line, StringRef bytes) {
    unspelled[line]->second.reencodes = bytes == unspelled[line]->first();
  });
  unspelled.clear();
}

} // namespace kiln::rewrite
