#include "Launcher/Figures.h"

#include "Binary/Nvidia/PtxasLog.h"
#include "Compile/Limits.h"
#include "Support/FileTransaction.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using llvm::sys::path::stem;

namespace kiln {

Options withoutLimits(Options options) {
  for (Option limit : limitOptions)
    options.clear(limit);
  return options;
}

bool wantsFigures(const Options &options) {
  return hasLimits(options) || options.flag(Option::SaveReport);
}

static std::string withoutPtxasFigures(llvm::StringRef log) {
  std::string kept;
  for (llvm::StringRef line : llvm::split(log, '\n'))
    if (!line.empty() && !line.contains(" bytes stack frame, ") &&
        (!line.starts_with("ptxas info") || line.contains("Performance Loss")))
      kept += line.str() + "\n";
  return kept;
}

llvm::Expected<ToolOutcome> runPtxas(const Build &build, Words words,
                                     DeviceRecord &record) {
  const Options &options = build.context.options;
  bool asksForSpills =
      (options.has(Option::MaxSpills) || options.flag(Option::SaveReport)) &&
      !llvm::is_contained(words, "-v") &&
      !llvm::is_contained(words, "--verbose");
  if (asksForSpills)
    words.emplace_back("-v");
  KILN_ASSIGN(ToolOutcome outcome, runCachedTool(build, std::move(words)));
  if (!outcome.succeeded)
    return outcome;
  record.ptxasLog = outcome.printed.errors;
  if (asksForSpills)
    outcome.printed.errors = withoutPtxasFigures(outcome.printed.errors);
  return outcome;
}

/// Relocatable code is checked as far as it goes, and again at its link. Only
/// ptxas knows of spills, so those have been checked by then.
static void checkLimitsOf(Options options, const DeviceRecord &record,
                          Report figures, Result &result) {
  for (ModuleReport &module : figures.modules) {
    if (module.vendor == Vendor::Nvidia && !record.ptxasLog)
      options.clear(Option::MaxSpills);
    for (KernelReport &kernel : module.kernels)
      kernel.isUnlinked = false;
  }
  Result checked{.report = std::move(figures)};
  checkLimits(options, checked);
  if (result.status == Status::Success)
    result.status = checked.status;
  for (Diagnostic &diagnostic : checked.report.diagnostics) {
    diagnostic.file = record.name;
    result.add(std::move(diagnostic));
  }
}

static llvm::Expected<Report> figuresOf(const Build &build,
                                        const DeviceRecord &record) {
  Result read = build.session.run(
      {.action = "info", .inputs = {{record.name, record.image}}});
  KILN_TRY(takeErrors(read.report.diagnostics));
  for (ModuleReport &module : read.report.modules) {
    // The image has no place in a file yet.
    module.origin.reset();
    if (!record.ptxasLog)
      continue;
    addSpillsFromLog(*record.ptxasLog, module.kernels);
    module.log = *record.ptxasLog;
  }
  return Report{.modules = std::move(read.report.modules)};
}

llvm::Error checkAndSaveFigures(const Build &build, const Attempt &attempt,
                                Result &result) {
  const Options &options = build.context.options;
  std::map<std::string, Report> reports;
  for (const DeviceRecord &record : attempt.records) {
    if (record.image.empty())
      continue;
    KILN_ASSIGN(Report figures, figuresOf(build, record));
    checkLimitsOf(options, record, figures, result);
    // With several outputs, each is named after its source.
    for (const std::string &output : attempt.outputs)
      if (attempt.outputs.size() == 1 || stem(output) == stem(record.name))
        for (ModuleReport &module : figures.modules) {
          module.output = output;
          reports[output].modules.push_back(module);
        }
  }
  if (!options.flag(Option::SaveReport))
    return llvm::Error::success();
  for (const auto &[output, report] : reports)
    if (llvm::sys::fs::is_regular_file(output))
      KILN_TRY(writeFile(output + ".kiln.json", Blob(toJson(report))));
  return llvm::Error::success();
}

} // namespace kiln
