#include "Runtime/Checks/CheckLog.h"

#include "Job/ProfileText.h"
#include "Support/FileTransaction.h"
#include "Support/OutOfMemory.h"
#include "Support/Text.h"

namespace kiln {

void printDiagnostics(llvm::ArrayRef<Diagnostic> diagnostics) {
  for (const Diagnostic &diagnostic : diagnostics)
    std::ignore = std::fputs((diagnostic.headline() + "\n").c_str(), stderr);
}

static bool isSamePlace(const Finding::Place &one,
                        const Finding::Place &other) {
  return one.line ? one.line == other.line && one.file == other.file
                  : !other.line && one.address == other.address;
}

bool CheckLog::merge(std::vector<DescribedFault> &known, DescribedFault found) {
  if (!found.finding)
    return false;
  const Finding &added = *found.finding;
  for (auto &[error, finding] : known) {
    if (!finding || finding->kind != added.kind ||
        finding->kernel != added.kernel ||
        !isSamePlace(finding->place, added.place) ||
        // The numbers in a message may differ from launch to launch.
        (!added.place.address &&
         llvm::StringRef(finding->opening).split(':').first !=
             llvm::StringRef(added.opening).split(':').first))
      continue;
    finding->count += added.count;
    for (const Finding::Place &place : added.related)
      if (llvm::none_of(finding->related, [&](const Finding::Place &other) {
            return isSamePlace(place, other);
          }))
        finding->related.push_back(place);
    return false;
  }
  known.push_back(std::move(found));
  return true;
}

llvm::Error CheckLog::add(std::vector<DescribedFault> found) {
  std::vector<DescribedFault> merged;
  for (DescribedFault &one : found)
    merge(merged, std::move(one));
  std::scoped_lock lock(mutex);
  ++launches;
  llvm::Error errors = llvm::Error::success();
  for (const DescribedFault &one : merged) {
    bool isNew = merge(findings, one);
    if (manner == FailsLaunch && one.error.severity == Severity::Error)
      errors = llvm::joinErrors(std::move(errors),
                                fail(one.error, Status::LimitExceeded));
    else if (isNew && manner != Silent)
      printDiagnostics(one.error);
  }
  return errors;
}

void CheckLog::count(const emulator::Launch &launch,
                     std::vector<emulator::CountedInstruction> &instructions,
                     CodeLines &lines) {
  if (instructions.empty())
    return;
  std::vector<emulator::CodePlace *> places;
  places.reserve(instructions.size());
  for (auto &[place, counts] : instructions)
    places.push_back(&place);
  lines.locate(places, *launch.cancelled);

  std::scoped_lock lock(mutex);
  CountedKernel &kernel = kernels[{std::string(launch.kernel), lines.hash()}];
  ProfiledKernel &profiled = kernel.profiled;
  if (kernel.launches++ == 0 && !settings.page.empty()) {
    // The program may unload what these bytes are a part of.
    profiled = {std::string(launch.kernel), Blob(lines.lined.str().str()),
                launch.block[0] * launch.block[1] * launch.block[2],
                launch.dynamicSharedBytes};
    if (lines.recipe && lines.recipe->input.bytes)
      profiled.input = {lines.recipe->input.name,
                        Blob(lines.recipe->input.bytes->str().str())};
  }
  for (const auto &[place, counts] : instructions) {
    uint64_t address = place.address + lines.shift;
    profiled.counts[address] += counts;
    // Edited assembly keeps the lines of its source, which can be compared.
    SourceLine line = place.lines.empty()
                          ? place.assembly
                          : place.lines[usersFrame(place.lines)];
    kernel.places[address] =
        line.line ? Finding::Place{.file = line.file, .line = line.line}
                  : Finding::Place{place.address, place.instruction};
  }
}

void CheckLog::noteAgreement(const std::string &reference) {
  std::scoped_lock lock(mutex);
  ++agreeing;
  references.insert(reference);
}

Profile CheckLog::profile() const {
  Profile made;
  using Key = std::tuple<bool, std::string, uint64_t>;
  std::map<llvm::StringRef, std::map<Key, LineCounts>> lines;
  for (const auto &[key, kernel] : kernels) {
    if (made.kernels.empty() || made.kernels.back().name != key.first)
      made.kernels.push_back({key.first, target});
    made.kernels.back().launches += kernel.launches;
    for (const auto &[address, counts] : kernel.profiled.counts) {
      const Finding::Place &place = kernel.places.at(address);
      LineCounts &line = lines[key.first][{!place.line, place.file,
                                           place.address.value_or(place.line)}];
      line.place = place;
      line.counts += counts;
      made.kernels.back().counts += counts;
    }
  }
  for (KernelCounts &kernel : made.kernels)
    llvm::append_range(kernel.lines,
                       llvm::make_second_range(lines[kernel.name]));
  return made;
}

static bool isMismatch(const DescribedFault &one) {
  return one.finding && one.finding->kind == Finding::Mismatch;
}

static bool fails(const DescribedFault &one) {
  return one.error.severity == Severity::Error;
}

std::vector<Diagnostic> CheckLog::summary() {
  std::scoped_lock lock(mutex);
  std::string all = text("{0} launch{1}", launches, launches == 1 ? "" : "es");
  size_t mismatches = llvm::count_if(findings, isMismatch);
  size_t others = llvm::count_if(findings, fails) - mismatches;
  std::vector<Diagnostic> lines;
  if (settings.sanitizes)
    lines.push_back(
        {Severity::Note,
         text("--sanitize: {0} in {1}",
              others ? countOf(others, "finding") : "nothing found", all)});
  if (!settings.verifies)
    return lines;
  uint64_t differing = 0;
  for (const DescribedFault &one :
       llvm::make_filter_range(findings, isMismatch))
    differing += one.finding ? one.finding->count : 0;
  std::vector<std::string> parts;
  if (agreeing)
    parts.push_back(text(
        "{0} gave the same answer as {1}", agreeing,
        listWith("and", std::vector(references.begin(), references.end()))));
  if (agreeing && settings.tolerance > 0)
    parts.back() += ", within the tolerance";
  if (differing)
    parts.push_back(text("{0} gave another answer", differing));
  if (uint64_t rest = launches - agreeing - differing; rest || !launches)
    parts.push_back(text("{0} could not be judged", rest));
  lines.push_back({agreeing || differing ? Severity::Note : Severity::Warning,
                   text("--verify: of {0}, {1}", all, listWith("and", parts))});
  return lines;
}

bool CheckLog::hasFailed() {
  std::scoped_lock lock(mutex);
  return llvm::any_of(findings, fails);
}

Report CheckLog::report() {
  std::scoped_lock lock(mutex);
  wasReported = true;
  Report made;
  for (const auto &[error, finding] : findings) {
    made.diagnostics.push_back(error);
    if (finding)
      made.findings.push_back(*finding);
  }
  llvm::append_range(made.diagnostics, summary());
  if (settings.profiles)
    made.profile = profile();
  return made;
}

llvm::Error CheckLog::writePage() {
  std::vector<ProfiledKernel> profiled;
  profiled.reserve(kernels.size());
  for (const auto &[key, kernel] : kernels)
    profiled.push_back(kernel.profiled);
  std::atomic<bool> never = false;
  return withOptionsOf(
      nullptr, *session, never, [&](const Context &context) -> llvm::Error {
        KILN_ASSIGN(Blob page, explainProfile(context, profiled));
        return writeFile(settings.page, page);
      });
}

llvm::Error CheckLog::writeFiles(const std::optional<Finding> &fault) {
  std::scoped_lock lock(mutex);
  launchesInFiles = launches;
  if (!settings.report.empty()) {
    Report whole = report();
    if (fault)
      whole.findings.push_back(*fault);
    KILN_TRY(writeFile(settings.report, Blob(toJson(whole))));
  }
  return settings.page.empty() || kernels.empty()
             ? llvm::Error::success()
             : inFile(settings.page, writePage());
}

CheckLog::~CheckLog() {
  if (manner != FailsLaunch || generation != forkGeneration() ||
      launchesInFiles == launches)
    return;
  std::vector<Diagnostic> errors;
  takeDiagnostics(catchOutOfMemory([&] {
                    if (settings.profiles && !wasReported)
                      std::ignore = std::fputs(
                          describeProfile(profile()).c_str(), stderr);
                    return writeFiles(std::nullopt);
                  }),
                  errors);
  printDiagnostics(errors);
}

} // namespace kiln
