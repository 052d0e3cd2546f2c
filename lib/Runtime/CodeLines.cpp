// A launch that goes well pays nothing for lines, since they are looked for
// only when there is something to say. The second compile counts only if it
// gives the very same machine code, which also guards against a file that has
// changed since.
#include "Runtime/CodeLines.h"

#include "Binary/Elf.h"
#include "JobRunner/Jobs.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/xxhash.h"

using llvm::StringRef;

namespace kiln {

using emulator::CodePlace;

static bool hasLineTables(const Blob &binary) {
  std::optional<Elf> elf = llvm::expectedToOptional(Elf::read(binary.str()));
  return elf && elf->findSection(".debug_line");
}

/// From the current folder, if `path` is within that.
static std::string shortened(StringRef path) {
  llvm::SmallString<128> here;
  if (!llvm::sys::fs::current_path(here))
    path.consume_front((here + "/").str());
  return llvm::sys::path::remove_leading_dotslash(path).str();
}

static bool isVendorsFile(StringRef path) {
  constexpr StringRef folders[] = {"/usr/include/", "/include/hip/",
                                   "/include/c++/", "/lib/clang/",
                                   "/opt/rocm",     "/triton/language/"};
  return llvm::any_of(folders,
                      [&](StringRef folder) { return path.contains(folder); });
}

size_t usersFrame(llvm::ArrayRef<SourceLine> frames) {
  for (auto [index, frame] : llvm::enumerate(frames))
    if (!isVendorsFile(frame.file))
      return index;
  return 0;
}

SourceLine bestLine(const CodePlace &place) {
  if (place.assembly.line || place.lines.empty())
    return place.assembly;
  return place.lines[usersFrame(place.lines)];
}

llvm::Expected<std::vector<std::vector<SourceLine>>>
readLineTables(const Context &context, const Blob &binary,
               std::vector<uint64_t> addresses) {
  std::vector<Diagnostic> warnings;
  KILN_ASSIGN(JobResult result, runQuietJob(context,
                                            {LocateTask{std::move(addresses)},
                                             {Format::CodeObject, binary}},
                                            warnings));
  return std::move(result.as<Located>().lines);
}

llvm::Error CodeLines::compileAgain(Context context, bool wantsTables) {
  if (wantsTables)
    context.options.set(Option::Debug);
  KILN_ASSIGN(std::vector<CompiledUnit> units, recipe->compile(context, {}));
  for (auto &[unit, built] : units) {
    const Blob &again = built.products.back().artifact.bytes;
    std::optional<int64_t> moved = shiftOfCode(lined, again);
    if (!moved)
      continue;
    if (wantsTables && hasLineTables(again)) {
      lined = again;
      shift = *moved;
    }
    assemblies = std::move(built.assemblies);
    advice.clear();
    break;
  }
  return llvm::Error::success();
}

void CodeLines::prepare(const Context &context) {
  bool hasTables = hasLineTables(lined);
  bool hasSource =
      recipe && (isSource(recipe->format) || isMlir(recipe->format));
  if (!hasTables)
    advice = hasSource ? "give -g to see the source line"
                       : "the code has no line tables; compile its source with "
                         "-g to see the line";
  if (recipe &&
      (recipe->format == Format::AmdAssembly || (hasSource && !hasTables)))
    llvm::consumeError(compileAgain(context, hasSource));
  linedHash = llvm::xxh3_64bits(lined.str());
}

/// Learns what is not yet known of `places`.
llvm::Error CodeLines::lookUp(const Context &context, Places places) {
  std::vector<uint64_t> wanted;
  std::vector<Finding> inAssembly(1);
  for (const CodePlace *place : places) {
    for (uint64_t address : llvm::concat<const uint64_t>(
             llvm::ArrayRef(place->address), place->calls))
      if (sourceLines.try_emplace(address).second)
        wanted.push_back(address + shift);
    if (assemblies.empty() || !assemblyLines.try_emplace(place->address).second)
      continue;
    auto [symbol, offset] = StringRef(place->symbol).rsplit('+');
    Finding::Place &added = inAssembly[0].related.emplace_back(
        Finding::Place{.address = place->address, .inObject = {symbol.str()}});
    offset.getAsInteger(0, added.inObject.offset);
  }
  for (const UsersAssembly &assembly : assemblies)
    KILN_TRY(findAssemblyLines(context, assembly, inAssembly));
  for (const Finding::Place &found : inAssembly[0].related)
    assemblyLines[found.address.value_or(0)] = {found.file, found.line};
  if (wanted.empty() || !hasLineTables(lined))
    return llvm::Error::success();
  KILN_ASSIGN(auto found, readLineTables(context, lined, wanted));
  for (auto [address, lines] : llvm::zip(wanted, found))
    for (const SourceLine &line : lines)
      sourceLines[address - shift].push_back(
          {shortened(line.file), line.line, line.function});
  return llvm::Error::success();
}

std::string CodeLines::locate(Places places,
                              const std::atomic<bool> &cancelled) {
  std::scoped_lock lock(mutex);
  if (cancelled)
    return "";
  if (llvm::errorToBool(withOptionsOf(recipe, session, cancelled,
                                      [&](const Context &context) {
                                        if (!std::exchange(isPrepared, true))
                                          prepare(context);
                                        return lookUp(context, places);
                                      })))
    advice = "the code's line tables could not be read";
  for (CodePlace *place : places) {
    place->lines = sourceLines[place->address];
    for (uint64_t call : place->calls)
      llvm::append_range(place->lines, sourceLines[call]);
    if (!assemblies.empty())
      place->assembly = assemblyLines[place->address];
  }
  return advice;
}

std::string CodeLines::locate(emulator::LaunchFinding &finding,
                              const std::atomic<bool> &cancelled) {
  std::vector<CodePlace *> places = {&finding.place};
  if (finding.caller)
    places.push_back(&*finding.caller);
  llvm::append_range(places, llvm::make_pointer_range(finding.related));
  return locate(places, cancelled);
}

SourceLine CodeLines::lineBefore(uint64_t address,
                                 const std::atomic<bool> &cancelled) {
  std::array<CodePlace, 16> before;
  for (CodePlace &place : before)
    place.address = address -= 4;
  locate(llvm::to_vector(llvm::make_pointer_range(before)), cancelled);
  for (const CodePlace &place : before)
    if (!place.lines.empty())
      return place.lines[usersFrame(place.lines)];
  return {};
}

} // namespace kiln
