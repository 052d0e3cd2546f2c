#include "Explain/Lines.h"

#include "Binary/Elf.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace kiln {

static bool haveSameCode(const Artifact &left, const Artifact &right) {
  auto one = llvm::expectedToOptional(Elf::read(left.bytes.str()));
  auto other = llvm::expectedToOptional(Elf::read(right.bytes.str()));
  return one && other &&
         llvm::all_of(one->sections, [&](const Elf::Section &section) {
           const Elf::Section *twin = other->findSection(section.name);
           return !section.name.starts_with(".text") ||
                  (twin && twin->bytes == section.bytes);
         });
}

/// With line tables, LLVM puts labels into PTX that nothing refers to, and
/// ptxas orders instructions differently around them.
static std::optional<Artifact> withoutDebugLabels(const Context &context,
                                                  CompiledUnit lined) {
  const Artifact *ptx = findProduct(lined.built.products, Stage::Asm);
  if (!ptx)
    return std::nullopt;
  std::string plain;
  for (StringRef line : llvm::split(ptx->bytes.str(), '\n'))
    if (!line.starts_with("$L__tmp") && !line.starts_with("$L__func_"))
      plain += (line + "\n").str();
  lined.unit.code = {Format::Ptx, Blob(std::move(plain))};
  lined.unit.links.clear();
  BuiltUnit built = buildUnit(context, lined.unit, {}, {});
  if (built.failed())
    return std::nullopt;
  return built.products.back().artifact;
}

llvm::Expected<std::vector<Artifact>>
binariesWithLines(const Context &context, const Input &input,
                  llvm::ArrayRef<CompiledUnit> units, Result &result) {
  std::vector<Artifact> binaries;
  for (const CompiledUnit &one : units)
    binaries.push_back(one.built.products.back().artifact);
  Format format =
      units.empty() ? Format::Unknown : units[0].unit.source.content.format;
  if (context.options.flag(Option::Debug) ||
      !(isSource(format) || isMlir(format)))
    return binaries;
  Context debugging = context;
  debugging.options.set(Option::Debug);
  Result repeated;
  KILN_ASSIGN(KernelFilter all, KernelFilter::from({}));
  KILN_ASSIGN(std::vector<CompiledUnit> withLines,
              compileInput(debugging, input,
                           {.wantsPtx = true, .checks = Goal::Nothing}, all,
                           repeated));
  for (auto [binary, lined] : llvm::zip(binaries, withLines)) {
    std::optional<Artifact> candidate = lined.built.products.back().artifact;
    if (!haveSameCode(binary, *candidate))
      candidate = withoutDebugLabels(debugging, lined);
    if (candidate && haveSameCode(binary, *candidate))
      binary = *candidate;
    else
      result.warn(text("line tables change the code for {0}, so instructions "
                       "are named instead; -g explains the code that has them",
                       lined.unit.target.id()),
                  input.name);
  }
  return binaries;
}

} // namespace kiln
