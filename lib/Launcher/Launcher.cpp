#include "Launcher/Launcher.h"

#include "Compile/Limits.h"
#include "Compile/Replacements.h"
#include "Launcher/Compilers.h"
#include "Launcher/Edits.h"
#include "Launcher/Figures.h"
#include "Launcher/Tool.h"
#include "Support/Temporaries.h"
#include "UserFiles/Inputs.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"

using llvm::StringRef;

namespace kiln {

llvm::Expected<Options> optionsOfBuild(Options given) {
  KILN_TRY(given.readVariables(Environment(), ForCc));
  return given;
}

/// Nothing that was asked for may be left undone in silence.
static void reportWhatIsMissed(const Options &options, const Attempt &attempt,
                               Result &result) {
  auto some = [&](auto test) { return llvm::any_of(attempt.records, test); };
  bool isUnchanged = !attempt.whyUnchanged.empty();
  if (!attempt.makesDeviceCode ||
      (!isUnchanged && some(std::mem_fn(&DeviceRecord::isRelocatable))))
    return;
  std::string cause =
      isUnchanged ? "the compiler ran by itself, since " + attempt.whyUnchanged
                  : "this command does not finish its device code";
  if (wantsEdits(options) &&
      (isUnchanged || !some(std::mem_fn(&DeviceRecord::wasEditable))))
    result.add({options.flag(Option::StrictReplace) ? Severity::Error
                                                    : Severity::Warning,
                "nothing is dumped, replaced or checked: " + cause});
  if (wantsFigures(options) &&
      (isUnchanged || !some([](auto &one) { return !one.image.empty(); })))
    result.add({hasLimits(options) ? Severity::Error : Severity::Warning,
                "there are no figures to check or report: " + cause});
}

static llvm::Error conclude(const Build &build, const Attempt &attempt,
                            const Replacements &replacements, Result &result) {
  const Options &options = build.context.options;
  std::set<std::string> modules;
  for (const DeviceRecord &record : attempt.records) {
    if (options.flag(Option::Log) && !record.account.empty())
      result.add({Severity::Note, record.account, record.name});
    if (result.status == Status::Success)
      result.status = record.status;
    for (const Diagnostic &diagnostic : record.diagnostics)
      result.add(diagnostic);
    result.settledReplacements.insert(record.settledReplacements.begin(),
                                      record.settledReplacements.end());
    if (record.wasEditable)
      modules.insert(moduleNameOf(record.name));
  }
  if (attempt.exitStatus != 0 || result.status != Status::Success)
    return llvm::Error::success();
  replacements.reportUnused(result.settledReplacements, modules,
                            Scope::BuildStep, result);
  if (!modules.empty())
    replacements.reportUnusedFiles(result.settledReplacements, result);
  reportWhatIsMissed(options, attempt, result);
  return checkAndSaveFigures(build, attempt, result);
}

static llvm::Expected<int> launch(const Build &build, const Words &words,
                                  Result &result) {
  KILN_ASSIGN(Replacements replacements,
              Replacements::read(build.context.options));
  bool isNvcc = llvm::sys::path::filename(words[0]).starts_with("nvcc");
  KILN_ASSIGN(Attempt attempt,
              (isNvcc ? runWithNvcc : runWithClang)(build, words));
  if (!attempt.whyUnchanged.empty()) {
    if (build.context.options.flag(Option::Log))
      result.add({Severity::Note,
                  "the compiler ran by itself, since " + attempt.whyUnchanged});
    attempt.records.clear();
    KILN_ASSIGN(attempt.exitStatus, runInForeground(words));
  }
  result.fail(conclude(build, attempt, replacements, result));
  // The next build would take them for done.
  if (result.status != Status::Success ||
      (attempt.exitStatus != 0 && attempt.failsForItsOwnReasons()))
    for (const std::string &output : attempt.outputs)
      if (llvm::sys::fs::get_file_type(output, /*Follow=*/false) ==
          llvm::sys::fs::file_type::regular_file)
        std::ignore = llvm::sys::fs::remove(output);
  return attempt.exitStatus;
}

llvm::Expected<int> launchCompiler(const Options &options, Words words,
                                   Result &result) {
  llvm::ErrorOr<std::string> compiler = llvm::sys::findProgramByName(words[0]);
  if (!compiler || !llvm::sys::fs::can_execute(*compiler))
    return failIn(words[0], "there is no such compiler");
  words[0] = *compiler;
  Session session(withoutLimits(options));
  StringRef parent = session.environment().get("TMPDIR");
  llvm::ErrorOr<TemporaryFolder> folder = TemporaryFolder::create(parent);
  if (!folder)
    return cannotCreateFolderIn(parent, folder.getError());
  int status = 0;
  KILN_TRY(session.within({.options = options}, [&](const Context &context) {
    return launch({session, context, absolutePath(folder->path())}, words,
                  result)
        .moveInto(status);
  }));
  return status;
}

} // namespace kiln
