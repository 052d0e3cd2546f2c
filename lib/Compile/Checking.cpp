#include "Compile/Checking.h"

#include "Binary/Image.h"
#include "JobRunner/Jobs.h"
#include "Support/Text.h"

namespace kiln {

llvm::Expected<Artifact> linkedIfObject(const Context &context, Artifact code,
                                        std::vector<Diagnostic> &warnings) {
  if (code.format != Format::AmdObject)
    return code;
  KILN_ASSIGN(Target target, imageTarget(code));
  Job link{CompileTask{.target = target.id(),
                       .first = Stage::Object,
                       .wanted = {Stage::Binary}},
           code};
  link.options.set(Option::AllowUndefined);
  KILN_ASSIGN(JobResult linked, runQuietJob(context, link, warnings));
  return *linked.as<Compiled>().product(Stage::Binary);
}

llvm::Expected<Checked> checkCode(const Context &context, const Artifact &code,
                                  const CheckTask &task) {
  // They are about the link, which is not the user's.
  std::vector<Diagnostic> warnings;
  llvm::Expected<Artifact> linked = linkedIfObject(context, code, warnings);
  if (!linked) {
    KILN_TRY(context.deadline().checkCancelled());
    KILN_ASSIGN(Target target, imageTarget(code));
    return Checked{{{.opening = "only linked code can be followed, and this "
                                "object does not link by itself: " +
                                llvm::toString(linked.takeError()),
                     .target = target.id()}}};
  }
  KILN_ASSIGN(JobResult result,
              runQuietJob(context, {task, *linked}, warnings));
  return std::move(result.as<Checked>());
}

static void mergeRepetitions(std::vector<Finding> &findings) {
  std::map<std::string, size_t> known;
  std::vector<Finding> merged;
  for (Finding &finding : findings) {
    const Finding::Place &place = finding.place;
    std::string key =
        place.line && !finding.related.empty()
            ? text("{0}:{1} {2} {3} {4} {5}", place.file, place.line,
                   finding.kernel, finding.related[0].line, finding.closing,
                   llvm::make_range(finding.insert.begin(),
                                    finding.insert.end()))
            : std::to_string(merged.size());
    if (auto [same, isNew] = known.try_emplace(key, merged.size()); isNew)
      merged.push_back(std::move(finding));
    else
      merged[same->second].count += finding.count;
  }
  findings = std::move(merged);
}

llvm::Error findAssemblyLines(const Context &context, UsersAssembly assembly,
                              std::vector<Finding> &findings) {
  std::vector<Finding::Place *> places;
  for (Finding &finding : findings)
    llvm::append_range(places, finding.places());
  llvm::erase_if(places, [](auto *place) { return !place->address; });
  if (places.empty())
    return llvm::Error::success();
  Job &job = assembly.job;
  for (const Finding::Place *place : places)
    job.compile().locates.push_back(place->inObject);
  std::vector<Diagnostic> repeated;
  KILN_ASSIGN(JobResult result, runQuietJob(context, job, repeated));
  llvm::StringRef source = job.input.bytes.str();
  for (auto [place, line] : llvm::zip(places, result.as<Compiled>().lines)) {
    if (!line)
      continue;
    place->file = line->file.empty() ? assembly.name : line->file;
    place->line = line->line;
    if (line->file.empty() && source.starts_with("# 1 \""))
      followLineMarks(source, place->file, place->line);
    // The preprocessor was given text that is in no file.
    if (place->file == "<stdin>" || place->file == inputLabel)
      place->file = assembly.name;
  }
  mergeRepetitions(findings);
  return llvm::Error::success();
}

void addFindings(llvm::ArrayRef<Finding> findings, llvm::StringRef input,
                 Strictness strictness, Result &result) {
  constexpr size_t few = 10;
  bool fails = strictness != Strictness::Warn;
  Severity severity = fails ? Severity::Error : Severity::Warning;
  std::vector<const Finding *> shown;
  llvm::append_range(shown, llvm::make_pointer_range(findings));
  auto unchecked = std::ranges::stable_partition(shown, [](const Finding *one) {
    return one->kind != Finding::Unchecked;
  });
  if (fails && unchecked.size() < shown.size() &&
      result.status == Status::Success)
    result.status = Status::LimitExceeded;
  // Unasked, kiln does not repeat on every build what nobody can mend.
  if (!fails)
    llvm::erase_if(shown, [](const Finding *one) {
      return one->kind == Finding::Unchecked && one->insert.empty();
    });
  size_t worthShowing = shown.size();
  if (strictness != Strictness::FailAndList && shown.size() > few)
    shown.resize(few);
  std::vector<Diagnostic> &diagnostics = result.report.diagnostics;
  for (const Finding *finding : shown)
    diagnostics.push_back(diagnose(*finding, input, severity));
  if (shown.size() < worthShowing)
    diagnostics.push_back(
        {Severity::Note,
         text("and {0}; 'kiln check' lists all, and its --fix inserts the "
              "missing lines",
              countOf(worthShowing - shown.size(), "more finding")),
         input.str()});
  llvm::append_range(result.report.findings, findings);
}

} // namespace kiln
