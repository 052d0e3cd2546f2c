#include "Runtime/Checks/Settings.h"

#include "Support/Text.h"

#include <unistd.h>

namespace kiln {

llvm::Expected<CheckSettings>
CheckSettings::read(const Options &options, const Environment &environment) {
  auto ownFile = [](llvm::StringRef path) {
    return replaceAll(path, "{pid}", std::to_string(::getpid()));
  };
  // Only a profile heeds this variable, so the table does not list it.
  llvm::StringRef page = options.has(Option::Html)
                             ? options.text(Option::Html)
                             : environment.get(infoOf(Option::Html).variable());
  CheckSettings settings{
      .sanitizes = options.flag(Option::Sanitize),
      .profiles = options.flag(Option::Profile),
      .verifies = options.flag(Option::Verify),
      .bisects = options.flag(Option::Bisect),
      .tolerance = options.number(Option::Tolerance).value_or(0),
      .reference = options.text(Option::Reference).str(),
      .page = options.flag(Option::Profile) ? ownFile(page) : "",
      .report = ownFile(options.text(Option::CheckReport))};
  for (Option option : {Option::Reference, Option::Tolerance, Option::Bisect})
    if (!settings.verifies && options.has(option) &&
        options.text(option) != "0")
      return wrongUsage("--{0} needs --verify", infoOf(option).key);
  if (!settings.any() && !settings.report.empty())
    return wrongUsage("--check-report needs --sanitize, --profile or --verify");
  if (settings.page == "-" || settings.report == "-")
    return wrongUsage(
        "a launch's --html and --check-report take a file, not -");
  return settings;
}

llvm::Error CheckSettings::claimFiles(const FileLedger &files) const {
  files.noteRead(reference, ReadAs::Input);
  if (!page.empty())
    KILN_TRY(files.claim(page, WrittenAs::Report));
  return report.empty() ? llvm::Error::success()
                        : files.claim(report, WrittenAs::Report);
}

llvm::Error checkPageHasProfile(const Options &options) {
  if (options.has(Option::Html) && !options.flag(Option::Profile))
    return wrongUsage("--html needs --profile");
  return llvm::Error::success();
}

} // namespace kiln
