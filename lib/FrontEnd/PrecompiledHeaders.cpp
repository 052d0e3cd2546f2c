// The headers that a source starts with are compiled once, and clang then skips
// that part of the source. This must not change the program:
//
// - They get every define that can affect them (HeaderSurvey.cpp).
// - Each is read once, so one without a guard has its usual effect.
// - clang does not store all of its state, such as which static __device__
//   variables the host uses. So the first source is compiled both ways, and the
//   headers are kept only if the program is the same.

#include "FrontEnd/PrecompiledHeaders.h"

#include "FrontEnd/HeaderSurvey.h"
#include "FrontEnd/Preamble.h"
#include "FrontEnd/SameProgram.h"
#include "Job/ClangMessages.h"
#include "JobRunner/FilesRead.h"
#include "JobRunner/Jobs.h"
#include "JobRunner/Locations.h"
#include "Support/Text.h"
#include "Support/Wire.h"

using llvm::StringRef;

namespace kiln {
namespace {

class Precompiler {
public:
  Precompiler(const Context &context, const SourceRun &plain)
      : context(context), plain(plain) {
    // The file names local paths, and is too large to send to other machines.
    this->context.options.clear(Option::RemoteCache);
  }
  llvm::Expected<JobResult> run();

private:
  Blob readSource() const;
  Clang::Run runThatPrecompiles(const HeaderSurvey &survey) const;
  llvm::Expected<JobResult> runWith(const JobResult &headers) const;
  llvm::Expected<JobResult> buildAndCompare(const Clang::Run &precompile);
  llvm::Expected<JobResult> runWithout(const std::string &reason);

  Context context;
  const SourceRun &plain;
  /// As clang reads it.
  Blob source;
  Preamble preamble;
  /// That of the plain run, if there has been one.
  std::optional<JobResult> plainResult;
  /// That of the run with the new headers, if they had to be made.
  std::optional<JobResult> trial;
};

} // namespace

Blob Precompiler::readSource() const {
  if (!plain.source.isPlainFile)
    return plain.source.content.bytes;
  return llvm::expectedToOptional(readFile(plain.source.name)).value_or(Blob());
}

/// Templates that the headers themselves use are instantiated at the end of the
/// source, where its overloads count. Only the system's and the vendor's
/// headers are trusted not to depend on those.
static bool mayInstantiateEarly(const Context &context,
                                const HeaderSurvey &survey) {
  if (!context.environment.get("CPATH").empty() ||
      llvm::any_of(context.options.list(Option::ClangOption),
                   [](StringRef word) {
                     return word.starts_with("-i") || word.starts_with("-I") ||
                            word.starts_with("--include");
                   }))
    return false;
  return llvm::none_of(survey.files, [&](const FileRead &file) {
    return file.use == FileRead::Header &&
           llvm::any_of(context.options.list(Option::Include),
                        [&](StringRef folder) {
                          return StringRef(file.path).starts_with(folder) ||
                                 !file.path.starts_with('/');
                        });
  });
}

Clang::Run Precompiler::runThatPrecompiles(const HeaderSurvey &survey) const {
  Clang::Run run{.arguments = plain.flags,
                 .inputs = {Blob(preamble.directives)},
                 .listHeaders = true};
  for (const std::string &define : survey.defines)
    run.arguments.push_back("-D" + define);
  if (mayInstantiateEarly(context, survey))
    run.arguments.insert(run.arguments.end(),
                         {"-Xclang", "-fpch-instantiate-templates"});
  // The cache checks the headers by content; clang would go by time.
  run.arguments.insert(run.arguments.end(),
                       {"-S", "-Xclang", "-emit-pch", "-Xclang",
                        "-fno-pch-timestamp", Clang::inputPath(0), "-o", "-"});
  return run;
}

llvm::Expected<JobResult> Precompiler::runWith(const JobResult &headers) const {
  Clang::Run run = plain.run;
  run.hasPrecompiled = true;
  // clang opens the file that the headers were made from again.
  run.inputs = {Blob(preamble.directives), headers.as<Blob>()};
  run.arguments.insert(run.arguments.end(), {"-Xclang", "-include-pch",
                                             "-Xclang", Clang::inputPath(1)});
  if (run.standardInput) {
    std::string blanked = run.standardInput->str().str();
    auto start = blanked.end() - source.str().size();
    std::replace_if(
        start, start + preamble.size, [](char c) { return c != '\n'; }, ' ');
    run.standardInput = Blob(std::move(blanked));
  } else if (preamble.size > 0) {
    run.arguments.insert(
        run.arguments.end(),
        {"-Xclang", text("-preamble-bytes={0},0", preamble.size)});
  }
  KILN_ASSIGN(JobResult result, plain.clang.run(run));
  if (result.failed())
    return result;
  result.log.insert(0, headers.log);
  for (auto [index, line] : llvm::enumerate(preamble.lines))
    result.log =
        replaceAll(result.log, text("{0}:{1}:", Clang::inputPath(0), index + 1),
                   text("{0}:{1}:", plain.source.name, line));
  result.diagnostics = parseClangMessages(result.log);
  // The headers keep the order in which a plain run reads them.
  std::vector<FileRead> later =
      std::exchange(result.filesRead, headers.filesRead);
  mergeFilesRead(result.filesRead, later);
  mergeFilesRead(result.filesRead, preamble.absent);
  result.doNotCache(headers.whyUncached);
  return result;
}

/// The result has the headers as its `output`, or else the reason why not as
/// its `savings`.
llvm::Expected<JobResult>
Precompiler::buildAndCompare(const Clang::Run &precompile) {
  JobResult headers;
  std::array<std::vector<Diagnostic>, 2> errors;
  auto runPlainly = [&]() -> llvm::Error {
    KILN_ASSIGN(plainResult, plain.clang.run(plain.run));
    return llvm::Error::success();
  };
  auto runPrecompiled = [&]() -> llvm::Error {
    KILN_ASSIGN(headers, plain.clang.run(precompile));
    if (!headers.failed()) {
      KILN_ASSIGN(trial, runWith(headers));
    }
    return llvm::Error::success();
  };
  parallelFor(2, context.options.jobs(), [&](size_t index) {
    takeDiagnostics(index ? runPlainly() : runPrecompiled(), errors[index]);
  });
  for (std::vector<Diagnostic> &ofOneRun : errors)
    KILN_TRY(takeErrors(ofOneRun));
  if (plainResult->failed() || readSource().str() != source.str())
    return JobResult{.savings = {"the source did not compile"},
                     .whyUncached = "the source did not compile"};
  if (!trial)
    return JobResult{.savings = {"they do not compile by themselves"}};
  if (trial->failed() ||
      !areSameProgram(context, plain.target, plainResult->as<Blob>(),
                      trial->as<Blob>()))
    return JobResult{.savings = {"that would change the program"}};
  headers.diagnostics.clear();
  return headers;
}

llvm::Expected<JobResult> Precompiler::runWithout(const std::string &reason) {
  if (!plainResult) {
    KILN_ASSIGN(plainResult, plain.clang.run(plain.run));
  }
  plainResult->savings = {reason};
  return std::move(*plainResult);
}

llvm::Expected<JobResult> Precompiler::run() {
  auto giveWay = [&](StringRef reason) {
    return runWithout(
        text("the headers were not precompiled, because {0}", reason));
  };
  if (context.options.flag(Option::NoCache) ||
      !diskCacheFor(context.options, context.environment))
    return giveWay("there is no cache");
  source = readSource();
  preamble =
      findPreamble(source.str(), plain.source.textOffset, plain.source.name);
  KILN_ASSIGN(HeaderSurvey survey,
              surveyHeaders(context, plain.clang, plain.flags,
                            Blob(preamble.directives)));
  if (!survey.obstacle.empty())
    return giveWay(survey.obstacle);

  Clang::Run precompile = runThatPrecompiles(survey);
  // The file has the absolute paths of headers that were named by relative
  // ones.
  std::string folder;
  std::erase_if(survey.files, [](const FileRead &file) {
    return file.use == FileRead::Incidental;
  });
  if (llvm::any_of(survey.files, [](const FileRead &file) {
        return !file.path.starts_with('/');
      }))
    folder = currentFolder();
  JobResult headers =
      runCached(context,
                wire::encode(plain.clang.identity(), precompile.arguments,
                             precompile.inputs, survey.files, folder),
                [&] { return buildAndCompare(precompile); })
          .result;
  KILN_TRY(takeErrors(headers.diagnostics));
  if (!headers.savings.empty())
    return giveWay(headers.savings[0]);
  std::string which = text("the vendor's headers and {0}",
                           countOf(preamble.lines.size(), "leading include"));
  // Unused functions may lie elsewhere in the plain run's IR, and later builds
  // would not find its code in the cache.
  if (trial) {
    trial->savings = {text("{0} were precompiled for the next time", which)};
    return std::move(*trial);
  }

  KILN_ASSIGN(JobResult result, runWith(headers));
  // Errors come from a plain run, so that they are clang's own to the letter.
  if (result.failed() || readSource().str() != source.str())
    return giveWay("the source did not compile with them");
  result.savings = {text("{0} came precompiled", which)};
  return result;
}

llvm::Expected<JobResult> runWithHeaders(const Context &context,
                                         const SourceRun &plain) {
  Stopwatch stopwatch;
  KILN_ASSIGN(JobResult result, Precompiler(context, plain).run());
  result.timings = {{"ir", stopwatch.milliseconds()}};
  return result;
}

} // namespace kiln
