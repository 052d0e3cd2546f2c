// A launch that goes well pays nothing for lines, since they are looked for
// only after a fault. The second compile counts only if it gives the very same
// machine code, which also guards against a file that has changed since.
#include "Runtime/FaultLines.h"

#include "Binary/Elf.h"
#include "Check/FinishedCode.h"
#include "JobRunner/Jobs.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using llvm::StringRef;

namespace kiln {

using Places = llvm::ArrayRef<emulator::CodePlace *>;

static bool hasLineTables(const Blob &binary) {
  std::optional<Elf> elf = llvm::expectedToOptional(Elf::read(binary.str()));
  return elf && elf->findSection(".debug_line");
}

/// How far the code has moved in `other`; unset if it is not the same.
static std::optional<int64_t> shiftOfCode(const Blob &binary,
                                          const Blob &other) {
  auto one = llvm::expectedToOptional(Elf::read(binary.str()));
  auto two = llvm::expectedToOptional(Elf::read(other.str()));
  const Elf::Section *code = one ? one->findSection(".text") : nullptr;
  const Elf::Section *twin = two ? two->findSection(".text") : nullptr;
  if (!code || !twin || code->bytes != twin->bytes)
    return std::nullopt;
  return twin->header->sh_addr - code->header->sh_addr;
}

/// From the current folder, if `path` is within that.
static std::string shortened(StringRef path) {
  llvm::SmallString<128> here;
  if (!llvm::sys::fs::current_path(here))
    path.consume_front((here + "/").str());
  return llvm::sys::path::remove_leading_dotslash(path).str();
}

static llvm::Error readLineTables(const Context &context, const Blob &binary,
                                  int64_t shift, Places places) {
  LocateTask task;
  for (const emulator::CodePlace *place : places)
    task.addresses.push_back(place->address + shift);
  std::vector<Diagnostic> warnings;
  KILN_ASSIGN(
      JobResult result,
      runQuietJob(context, {task, {Format::CodeObject, binary}}, warnings));
  for (auto [place, lines] : llvm::zip(places, result.as<Located>().lines))
    for (const SourceLine &line : lines)
      place->lines.push_back({shortened(line.file), line.line, line.function});
  return llvm::Error::success();
}

static llvm::Error addAssemblyLines(const Context &context,
                                    const UsersAssembly &assembly,
                                    Places places) {
  std::vector<Finding> findings(1);
  for (const emulator::CodePlace *place : places) {
    auto [symbol, offset] = StringRef(place->symbol).rsplit('+');
    Finding::Place &wanted = findings[0].related.emplace_back(
        Finding::Place{.address = place->address, .inObject = {symbol.str()}});
    offset.getAsInteger(0, wanted.inObject.offset);
  }
  KILN_TRY(findAssemblyLines(context, assembly, findings));
  for (auto [place, found] : llvm::zip(places, findings[0].related))
    if (found.line)
      place->assembly = {found.file, found.line};
  return llvm::Error::success();
}

/// False if the code does not come out the same.
static llvm::Expected<bool> compileAgain(Context context, const Recipe &recipe,
                                         const Blob &binary, bool wantsTables,
                                         Places places) {
  if (wantsTables)
    context.options.set(Option::Debug);
  Result repeated;
  KILN_ASSIGN(KernelFilter all, KernelFilter::from({}));
  KILN_ASSIGN(std::vector<CompiledUnit> units,
              compileInput(context, recipe.input, {.checks = Goal::Nothing},
                           all, repeated));
  for (const auto &[unit, built] : units) {
    const Blob &again = built.products.back().artifact.bytes;
    std::optional<int64_t> shift = shiftOfCode(binary, again);
    if (!shift)
      continue;
    if (wantsTables && hasLineTables(again))
      KILN_TRY(readLineTables(context, again, *shift, places));
    for (const UsersAssembly &assembly : built.assemblies)
      KILN_TRY(addAssemblyLines(context, assembly, places));
    return true;
  }
  return false;
}

static std::string findLinesIn(const Context &context, const Blob &binary,
                               const Recipe *recipe, Places places) {
  bool hasTables = hasLineTables(binary);
  if (hasTables &&
      llvm::errorToBool(readLineTables(context, binary, 0, places)))
    return "the code's line tables could not be read";
  bool hasSource =
      recipe && (isSource(recipe->format) || isMlir(recipe->format));
  if (recipe &&
      (recipe->format == Format::AmdAssembly || (hasSource && !hasTables)) &&
      llvm::expectedToOptional(
          compileAgain(context, *recipe, binary, hasSource, places))
          .value_or(false))
    return "";
  if (hasTables)
    return "";
  return hasSource ? "give -g to see the source line"
                   : "the code has no line tables; compile its source with -g "
                     "to see the line";
}

std::string findLines(emulator::LaunchFinding &fault, const Blob &binary,
                      const Recipe *recipe, Session &session,
                      const std::atomic<bool> &cancelled) {
  std::vector<emulator::CodePlace *> places = {&fault.place};
  if (fault.caller)
    places.push_back(&*fault.caller);
  llvm::append_range(places, llvm::make_pointer_range(fault.related));
  Request request{.action = "compile",
                  .options = recipe ? recipe->options : Options(),
                  .cancelled = &cancelled};
  // A limit that suits a launch may be too short for any compile.
  request.options.set(Option::Timeout, "60");
  std::string advice;
  if (!cancelled)
    llvm::consumeError(session.within(request, [&](const Context &context) {
      advice = findLinesIn(context, binary, recipe, places);
    }));
  return advice;
}

} // namespace kiln
