// `kiln batch`. The cache is what lets a rerun skip the jobs that are done.

#include "BatchFile.h"
#include "Commands.h"
#include "Console.h"
#include "Tables.h"

#include "Compile/Replacements.h"
#include "Session/Session.h"
#include "Support/Deadline.h"
#include "Support/Text.h"
#include "Support/Threads.h"
#include "UserFiles/Inputs.h"

#include <mutex>

namespace kiln {
namespace {

class Batch {
public:
  Batch(BatchFile &file, const Options &options)
      : file(file), session(options) {}
  llvm::Expected<Status> run();

private:
  std::optional<BatchFile::Line> nextLine();
  void work();
  void record(uint32_t line, const Request &request, Result result);
  void note(const Diagnostic &diagnostic);
  void drawProgress();
  void eraseProgress();
  void checkReplacements(const Replacements &replacements);
  void printSummary() const;
  llvm::raw_ostream &streamForPeople() const {
    return json || file.files.takesStandardOutput() ? llvm::errs()
                                                    : llvm::outs();
  }

  BatchFile &file;
  Session session;
  Options options;
  const std::atomic<bool> *interrupted = nullptr;
  std::mutex inputMutex;
  /// Under `inputMutex`: why the file's other lines cannot be read.
  std::vector<Diagnostic> readProblems;

  // Under `outputMutex`.
  std::mutex outputMutex;
  std::optional<llvm::json::OStream> json;
  std::vector<Diagnostic> diagnostics;
  std::vector<std::pair<uint32_t, std::string>> failures;
  std::set<std::string> settledReplacements;
  std::set<std::string> modules;
  Status status = Status::Success;
  size_t finished = 0;
  size_t cached = 0;
  Stopwatch elapsed;
  std::optional<double> lastDrawn;
};

} // namespace

void Batch::eraseProgress() {
  if (std::exchange(lastDrawn, std::nullopt))
    llvm::errs() << "\r\033[K";
}

void Batch::drawProgress() {
  constexpr double redrawMilliseconds = 100;
  constexpr size_t width = 30;
  double now = elapsed.milliseconds();
  if (!llvm::errs().is_displayed() ||
      (lastDrawn && now - *lastDrawn < redrawMilliseconds))
    return;
  lastDrawn = now;
  std::string line = countOf(finished, "job");
  if (size_t total = std::max(file.jobCount.value_or(0), finished);
      file.jobCount && finished > 0)
    line = text("[{0,-30}] {1}/{2}, {3:f0} s left",
                std::string(width * finished / total, '#'), finished, total,
                now / 1000 * static_cast<double>(total - finished) /
                    static_cast<double>(finished));
  if (!failures.empty())
    line += text(", {0} failed", failures.size());
  llvm::errs() << "\r" + line + "\033[K";
}

void Batch::note(const Diagnostic &diagnostic) {
  eraseProgress();
  printDiagnostic(diagnostic);
  if (json)
    diagnostics.push_back(diagnostic);
}

void Batch::record(uint32_t line, const Request &request, Result result) {
  std::scoped_lock lock(outputMutex);
  std::string cause;
  for (Diagnostic &diagnostic : result.report.diagnostics) {
    if (diagnostic.severity == Severity::Error && cause.empty())
      cause = diagnostic.file.empty()
                  ? diagnostic.message
                  : diagnostic.location() + ": " + diagnostic.message;
    if (diagnostic.file.empty()) {
      diagnostic.file = file.name;
      diagnostic.line = line;
    }
    note(diagnostic);
  }
  ++finished;
  if (result.status != Status::Success) {
    failures.emplace_back(line, cause);
    status = result.status == Status::LimitExceeded && status != Status::Failed
                 ? Status::LimitExceeded
                 : Status::Failed;
  } else if (llvm::all_of(result.report.modules,
                          [](const auto &module) { return module.cached; })) {
    ++cached;
  }

  settledReplacements.merge(result.settledReplacements);
  for (const ModuleReport &module : result.report.modules) {
    if (options.has(Option::Replace))
      modules.insert(module.name);
    if (json)
      writeJson(*json, module);
  }
  Options shown = request.options.over(options);
  if (!json && (shown.flag(Option::Log) || shown.flag(Option::Time))) {
    eraseProgress();
    if (shown.flag(Option::Log))
      printLogs(streamForPeople(), result.report);
    if (shown.flag(Option::Time))
      printTimings(streamForPeople(), result.report);
    llvm::outs().flush();
  }
  drawProgress();
}

std::optional<BatchFile::Line> Batch::nextLine() {
  std::scoped_lock lock(inputMutex);
  std::optional<BatchFile::Line> line;
  if (readProblems.empty())
    takeDiagnostics(file.next().moveInto(line), readProblems);
  return line;
}

void Batch::work() {
  while (!*interrupted) {
    std::optional<BatchFile::Line> line = nextLine();
    if (!line)
      return;
    Request request;
    Result result;
    result.fail(parseBatchLine(line->text).moveInto(request));
    request.cancelled = interrupted;
    request.files = file.files.forLine(line->number, line->text);
    if (result.status == Status::Success)
      result = session.run(request);
    // A job that was cut short has not failed.
    if (result.status == Status::Success || !*interrupted)
      record(line->number, request, std::move(result));
  }
}

void Batch::checkReplacements(const Replacements &replacements) {
  Result result;
  replacements.reportUnused(settledReplacements, modules, Scope::Whole, result);
  for (const Diagnostic &diagnostic : result.report.diagnostics)
    note(diagnostic);
  if (result.status != Status::Success)
    status = Status::Failed;
}

void Batch::printSummary() const {
  llvm::raw_ostream &stream = streamForPeople();
  stream << text(
      "{0} in {1:f1} s: {2} compiled, {3} from the cache, {4} failed\n",
      countOf(finished, "job"), elapsed.milliseconds() / 1000,
      finished - cached - failures.size(), cached, failures.size());
  for (const auto &[line, cause] : failures)
    stream << printable(text("  {0}:{1}: {2}", file.name, line, cause)) << "\n";
  if (*interrupted)
    stream << "interrupted; run the batch again to do the rest\n";
  else if (!readProblems.empty())
    stream << "the rest of the batch could not be read\n";
}

llvm::Expected<Status> Batch::run() {
  KILN_ASSIGN(options, session.effectiveOptions({}));
  KILN_ASSIGN(Replacements replacements, Replacements::read(options));
  noteNamedFiles({}, options, file.files);
  if (options.flag(Option::Json)) {
    KILN_TRY(file.files.claim("/dev/stdout", WrittenAs::Report));
    // The modules are streamed, in the order in which they finish.
    json.emplace(llvm::outs(), /*IndentSize=*/2);
    json->objectBegin();
    json->attribute("schema", Report::schema);
    json->attributeBegin("modules");
    json->arrayBegin();
  }
  interrupted = catchInterrupts();
  size_t threads = options.jobs();
  // One more than there are workers, so that none waits for files.
  parallelFor(threads + 1, threads + 1, [&](size_t) { work(); });
  eraseProgress();
  if (!*interrupted && readProblems.empty())
    checkReplacements(replacements);
  if (!*interrupted && !readProblems.empty()) {
    note(readProblems[0]);
    status = Status::Failed;
  }

  if (json) {
    json->arrayEnd();
    json->attributeEnd();
    json->attributeArray("diagnostics", [&] {
      for (const Diagnostic &diagnostic : diagnostics)
        writeJson(*json, diagnostic);
    });
    json->objectEnd();
    llvm::outs() << "\n";
  }
  llvm::sort(failures);
  printSummary();
  return status;
}

int runBatch(const Invocation &invocation) {
  auto run = [&]() -> llvm::Expected<Status> {
    if (invocation.operands.size() > 1)
      return wrongUsage("'kiln batch' takes one file");
    KILN_ASSIGN(auto file, BatchFile::open(invocation.operands[0]));
    return Batch(*file, invocation.options).run();
  };
  llvm::Expected<Status> status = run();
  return status ? static_cast<int>(*status)
                : printFailure(status.takeError(),
                               invocation.options.flag(Option::Json));
}

} // namespace kiln
