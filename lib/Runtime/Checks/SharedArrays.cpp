// Codegen/Probes/ArrayMarks.h says how a second compile tells the arrays.
#include "Runtime/Checks/SharedArrays.h"

#include "Binary/Elf.h"
#include "Runtime/CodeLines.h"
#include "Runtime/Module.h"

using llvm::StringRef;

namespace kiln {

using Arrays = std::vector<emulator::SharedArray>;

static llvm::Expected<Arrays> readMarks(const Context &context,
                                        const Blob &marked, int64_t shift,
                                        StringRef kernel) {
  KILN_ASSIGN(Elf elf, Elf::read(marked.str()));
  const Elf::Symbol *symbol = elf.findSymbol(kernel);
  if (!symbol)
    return fail("its code has no symbol");
  std::vector<uint64_t> addresses;
  for (uint64_t offset = 0; offset < symbol->entry->st_size; offset += 4)
    addresses.push_back(symbol->entry->st_value + offset);
  KILN_ASSIGN(auto lines, readLineTables(context, marked, addresses));
  std::map<StringRef, emulator::SharedArray> byMark;
  for (auto [address, frames] : llvm::zip(addresses, lines)) {
    StringRef mark = frames.empty() ? "" : StringRef(frames[0].file);
    llvm::SmallVector<StringRef> parts;
    mark.split(parts, '/', /*MaxSplit=*/3);
    emulator::SharedArray array;
    if (parts.size() < 4 || parts[1].getAsInteger(10, array.offset) ||
        parts[2].getAsInteger(10, array.size))
      continue;
    array.name = parts[3];
    byMark.try_emplace(mark, array)
        .first->second.instructions.push_back(address - shift);
  }
  Arrays arrays;
  llvm::append_range(arrays, llvm::make_second_range(byMark));
  return arrays;
}

llvm::Expected<Arrays> findSharedArrays(const Kernel &kernel,
                                        const Blob &binary, Session &session,
                                        const std::atomic<bool> &cancelled) {
  const Recipe *recipe = kernel.module->recipeOf(kernel.image);
  Arrays arrays;
  if (!recipe || !recipe->passesThroughLlvm() ||
      !kernel.facts.report.sharedBytes.value_or(0))
    return arrays;
  auto find = [&](const Context &context) -> llvm::Error {
    if (context.options.has(Option::Llvm))
      return fail("only kiln's own LLVM tells where they are");
    KILN_ASSIGN(std::vector<CompiledUnit> units,
                recipe->compile(context, {.marksArrays = true}));
    for (const auto &[unit, built] : units) {
      const Blob &marked = built.products.back().artifact.bytes;
      if (std::optional<int64_t> shift = shiftOfCode(binary, marked))
        return readMarks(context, marked, *shift, kernel.name())
            .moveInto(arrays);
    }
    return fail("the compile that tells where they are gave other code");
  };
  KILN_TRY(withOptionsOf(recipe, session, cancelled, find));
  return arrays;
}

} // namespace kiln
