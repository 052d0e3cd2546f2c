#include "Runtime/HostedProgram.h"

#include "Compile/Replacements.h"
#include "Job/ProfileText.h"
#include "Runtime/Checks/CheckLog.h"
#include "Support/Text.h"

#include <unistd.h>

namespace kiln {

void printInProgram(llvm::ArrayRef<Diagnostic> diagnostics) {
  for (const Diagnostic &diagnostic : diagnostics)
    writeAll(STDERR_FILENO,
             printable(diagnostic.before + diagnostic.headline() + "\n" +
                           diagnostic.after,
                       /*keepLayout=*/true));
}

void endProgram(int status) {
  std::ignore = std::fflush(nullptr);
  ::_exit(status);
}

void HostedProgram::adopt(const std::shared_ptr<Device> &opened) {
  std::scoped_lock lock(mutex);
  device = opened;
  if (CheckLog *log = device->log())
    log->manner = CheckLog::Prints;
}

llvm::Expected<std::shared_ptr<Module>> HostedProgram::load(Input input) {
  KILN_ASSIGN(std::shared_ptr<Module> module,
              Module::load(device, {std::move(input), {}, Scope::BatchLine}));
  printInProgram(module->report.diagnostics);
  std::scoped_lock lock(mutex);
  settledReplacements.merge(module->settledReplacements);
  for (const ModuleReport &report : module->report.modules)
    modules.insert(report.name);
  return module;
}

void HostedProgram::conclude(const Session &session, bool hasFaulted) {
  std::scoped_lock lock(mutex);
  Result result;
  if (!hasFaulted) {
    auto options = llvm::expectedToOptional(session.effectiveOptions({}));
    if (auto replacements = llvm::expectedToOptional(
            Replacements::read(options.value_or(Options()))))
      replacements->reportUnused(settledReplacements, modules, Scope::Whole,
                                 result);
    reportUnusedVariables(session.environment(), settledReplacements, result);
  }
  if (CheckLog *log = device ? device->log() : nullptr) {
    std::ignore = std::fflush(nullptr);
    if (std::optional<Profile> profile = log->report().profile)
      writeAll(STDERR_FILENO, describeProfile(*profile));
    if (!hasFaulted)
      llvm::append_range(result.report.diagnostics, log->summary());
    result.fail(log->writeFiles(device->backend->lastFault()));
    if (result.status == Status::Success && log->hasFailed())
      result.status = Status::LimitExceeded;
  }
  printInProgram(result.report.diagnostics);
  if (result.status != Status::Success)
    endProgram(static_cast<int>(result.status));
}

} // namespace kiln
