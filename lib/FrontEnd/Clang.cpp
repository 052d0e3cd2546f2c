#include "FrontEnd/Clang.h"

#include "Driver/Depfile.h"
#include "Driver/FilesRead.h"
#include "Driver/Toolchain.h"
#include "Support/Process.h"
#include "Support/Text.h"
#include "Support/Wire.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace kiln {

/// These change what clang makes of a file.
constexpr StringRef heededVariables[] = {
    "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "SOURCE_DATE_EPOCH"};
/// These only help it, and the linker, to run.
constexpr StringRef passedVariables[] = {"PATH", "TMPDIR", "LD_LIBRARY_PATH",
                                         "LIBRARY_PATH"};

llvm::Expected<Clang> Clang::find(const Context &context) {
  Search search = Toolchain(context.options, context.environment).clang();
  if (search.found.empty())
    return fail("this needs clang, which was not found; {0}", search.advice);
  return Clang(context, search.found);
}

std::string Clang::identity() const {
  return wire::encode(digestOfFile(context, path),
                      context.environment.select(heededVariables));
}

// The first descriptor is for the list of headers.
std::string Clang::inputPath(size_t index) {
  return descriptorPath(firstProgramFile + 1 + static_cast<int>(index));
}

/// Takes "file:line:col" apart, as far as it has that form.
static void parsePlace(StringRef place, Diagnostic &diagnostic) {
  for (int count = 0; count < 2; ++count) {
    auto [rest, digits] = place.rsplit(':');
    if (uint32_t number = 0; !digits.getAsInteger(10, number)) {
      diagnostic.column = std::exchange(diagnostic.line, number);
      place = rest;
    }
  }
  // Without a line, it is the name of the program that speaks.
  diagnostic.file = diagnostic.line ? place.str() : inputLabel.str();
}

static std::optional<Diagnostic> parseHeadline(StringRef line) {
  std::optional<Diagnostic> found;
  size_t first = StringRef::npos;
  for (StringRef kind :
       {": note: ", ": warning: ", ": error: ", ": fatal error: "}) {
    size_t at = line.find(kind);
    if (at >= first || line.starts_with(" "))
      continue;
    first = at;
    found = {kind.contains("error") ? Severity::Error : Severity::Warning,
             line.substr(at + kind.size()).str()};
    if (kind.contains("note"))
      found->severity = Severity::Note;
    parsePlace(line.take_front(at), *found);
  }
  if (line.consume_front("error: "))
    found = {Severity::Error, line.str(), inputLabel.str()};
  return found;
}

std::vector<Diagnostic> parseClangOutput(StringRef printed) {
  std::vector<Diagnostic> diagnostics;
  std::string pending;
  for (StringRef line : llvm::split(printed, '\n')) {
    // The count names the target, and would keep equal messages apart.
    if (line.empty() || (llvm::isDigit(line[0]) && line.contains(" generated")))
      continue;
    std::optional<Diagnostic> headline = parseHeadline(line);
    if (headline &&
        (headline->severity != Severity::Note || diagnostics.empty())) {
      headline->before = std::exchange(pending, "");
      diagnostics.push_back(std::move(*headline));
    } else if (diagnostics.empty() ||
               line.starts_with("In file included from")) {
      (pending += line) += '\n';
    } else {
      diagnostics.back().after +=
          std::exchange(pending, "") + line.str() + "\n";
    }
  }
  if (!pending.empty())
    diagnostics.push_back({Severity::Warning, StringRef(pending).rtrim().str(),
                           inputLabel.str()});
  return diagnostics;
}

static void listHeaders(const Context &context, int depfile,
                        JobResult &result) {
  for (std::string &path : parseDepfile(readAll(depfile).value_or(""))) {
    if (StringRef(path).starts_with("/proc/self/fd/"))
      continue;
    std::optional<Digest> digest = digestOfFile(context, path);
    result.irreproducible |= !digest;
    result.filesRead.push_back({std::move(path), digest.value_or(Digest())});
  }
}

llvm::Expected<JobResult> Clang::run(const Run &run) const {
  Command command{{path}, context.environment.select(heededVariables)};
  llvm::append_range(command.environment,
                     context.environment.select(passedVariables));
  llvm::append_range(command.arguments, run.arguments);
  // The driver ignores -MD for device code.
  if (run.listHeaders)
    for (const std::string &word : std::initializer_list<std::string>{
             "-dependency-file", descriptorPath(firstProgramFile), "-MT", "x",
             "-sys-header-deps"})
      command.arguments.insert(command.arguments.end(), {"-Xclang", word});

  // Standard input and output, the list of headers, then the inputs.
  std::vector<Blob> contents = {run.standardInput.value_or(Blob()), {}, {}};
  llvm::append_range(contents, run.inputs);
  std::vector<Descriptor> files;
  std::vector<int> numbers;
  for (const Blob &content : contents) {
    KILN_ASSIGN(files.emplace_back(), createMemoryFile(content.str()));
    numbers.push_back(files.back().get());
  }
  ProgramOutput ran;
  Stopwatch stopwatch;
  KILN_TRY(context.resources.workers.inSlot(
      context.options.jobs(), context.deadline(), [&] {
        stopwatch = {};
        return runProgram(command, llvm::ArrayRef(numbers).drop_front(2),
                          context.deadline(), numbers[0], numbers[1])
            .moveInto(ran);
      }));

  for (const auto &[given, shown] : run.aliases)
    ran.printed = replaceAll(ran.printed, given, shown);
  JobResult result{.diagnostics = parseClangOutput(ran.printed),
                   .log = ran.printed,
                   .timings = {{"ir", stopwatch.milliseconds()}}};
  if (!ran.failure.empty() && !result.failed())
    result.diagnostics.push_back({.message = text("{0} {1}", path, ran.failure),
                                  .file = inputLabel.str()});
  result.output = Blob(readAll(numbers[1]).value_or(""));
  listHeaders(context, numbers[2], result);
  return result;
}

} // namespace kiln
