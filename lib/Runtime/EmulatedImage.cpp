#include "Runtime/EmulatedImage.h"

#include "Runtime/Checks/Hazards.h"
#include "Runtime/Checks/SharedArrays.h"
#include "Runtime/Checks/Verifier.h"
#include "Runtime/Module.h"
#include "Support/OutOfMemory.h"
#include "Support/Text.h"

namespace kiln {

/// Goes through the C library's streams, as a GPU's runtime does, which keeps
/// the order with what the program prints.
static void printForKernel(emulator::Stream stream, std::string_view text) {
  FILE *file = stream == emulator::Stream::Output ? stdout : stderr;
  std::ignore = std::fwrite(text.data(), 1, text.size(), file);
  std::ignore = std::fflush(file);
}

EmulatedImage::EmulatedImage(EmulatedGpu &gpu,
                             std::unique_ptr<emulator::Executable> executable,
                             Blob binary)
    : gpu(gpu), executable(std::move(executable)), binary(std::move(binary)) {
  if (gpu.checks.verifies)
    verifier = std::make_unique<Verifier>(gpu, *this->executable);
}

EmulatedImage::~EmulatedImage() {
  if (isConstructed)
    destruct();
  std::scoped_lock lock(gpu.busy);
  for (Address start : variables)
    gpu.regions.erase(start);
  verifier.reset();
  executable.reset();
}

std::optional<Span> EmulatedImage::findVariable(const std::string &name) {
  std::scoped_lock lock(gpu.busy);
  std::optional<emulator::Region> found = executable->findVariable(name);
  if (!found)
    return std::nullopt;
  Span span{addressOf(found->start), found->size};
  if (span.size &&
      gpu.regions
          .insert({span.start, {span.size, EmulatedGpu::Origin::Variable}})
          .second)
    variables.push_back(span.start);
  return span;
}

emulator::Launch
EmulatedImage::settingsFor(const std::string &kernel, const LaunchShape &shape,
                           const std::atomic<bool> &cancelled) const {
  const CheckSettings &checks = gpu.checks;
  return {.kernel = kernel,
          .grid = shape.grid,
          .block = shape.block,
          .dynamicSharedBytes = shape.dynamicSharedBytes,
          .cooperative = shape.cooperative,
          .threads = gpu.threads,
          .timeoutSeconds = gpu.timeoutSeconds,
          .cancelled = &cancelled,
          .order = checks.sanitizes || checks.verifies
                       ? emulator::Order::Forward
                       : emulator::Order::Any,
          .sanitizes = checks.sanitizes,
          .print = printForKernel};
}

llvm::Error EmulatedImage::failureOf(emulator::LaunchReport &report,
                                     const emulator::Launch &launch,
                                     CodeLines &located) {
  if (!report.fault)
    return report.refusal.empty()
               ? llvm::Error::success()
               : fail("{0}", printable(text("kernel '{0}': {1}", launch.kernel,
                                            report.refusal)));
  auto [error, finding] =
      describeFault(std::move(*report.fault), launch, gpu.target, located);
  gpu.setFault(std::move(finding));
  return fail(std::move(error));
}

llvm::Error EmulatedImage::runEach(llvm::ArrayRef<std::string> kernels) {
  CodeLines located(binary, nullptr, *gpu.session);
  for (const std::string &kernel : kernels) {
    auto cancelled = gpu.cancellation();
    emulator::Launch launch = settingsFor(kernel, {}, *cancelled);
    std::unique_lock lock(gpu.busy);
    emulator::LaunchReport report = executable->launch(launch);
    lock.unlock();
    KILN_TRY(failureOf(report, launch, located));
  }
  return llvm::Error::success();
}

llvm::Error EmulatedImage::construct() {
  KILN_TRY(runEach(executable->constructors()));
  isConstructed = true;
  return llvm::Error::success();
}

/// An unload has no caller to fail to.
void EmulatedImage::destruct() {
  std::vector<Diagnostic> errors;
  takeDiagnostics(
      catchOutOfMemory([&] { return runEach(executable->destructors()); }),
      errors);
  for (const Diagnostic &error : errors)
    printForKernel(emulator::Stream::Errors, error.headline() + "\n");
}

const EmulatedImage::Survey &
EmulatedImage::surveyOf(const Kernel &kernel, const emulator::Launch &launch,
                        CodeLines &located) {
  auto [known, isNew] = surveys.try_emplace(kernel.name());
  Survey &survey = known->second;
  if (!isNew)
    return survey;
  auto note = [&](const char *what, llvm::Error error) {
    if (error)
      survey.found.push_back(
          describeKernel(Finding::Unchecked, launch, gpu.target,
                         text("{0} are not checked: {1}", what,
                              llvm::toString(std::move(error)))));
  };
  note("its hazards", findHazards(launch, binary, located, *gpu.session)
                          .moveInto(survey.found));
  note("the bounds of its arrays in LDS",
       findSharedArrays(kernel, binary, *gpu.session, *launch.cancelled)
           .moveInto(survey.arrays));
  return survey;
}

llvm::Error EmulatedImage::launch(const Kernel &kernel,
                                  const LaunchShape &shape,
                                  llvm::StringRef arguments,
                                  const std::atomic<bool> &cancelled) {
  emulator::Launch launch = settingsFor(kernel.name(), shape, cancelled);
  launch.arguments = arguments;
  launch.profiles = gpu.checks.profiles;
  std::vector<DescribedFault> found;
  std::unique_lock lock(gpu.busy);
  gpu.setFault(std::nullopt);
  CodeLines &located =
      lines ? *lines
            : lines.emplace(binary, kernel.module->recipeOf(kernel.image),
                            *gpu.session);
  if (launch.sanitizes) {
    const Survey &survey = surveyOf(kernel, launch, located);
    launch.sharedArrays = survey.arrays;
    found = survey.found;
  }
  emulator::LaunchReport report =
      verifier ? verifier->launch(kernel, launch, located, found)
               : executable->launch(launch);
  lock.unlock();
  if (!gpu.log)
    return failureOf(report, launch, located);

  for (emulator::LaunchFinding &finding : report.findings)
    found.push_back(
        describeFault(std::move(finding), launch, gpu.target, located));
  gpu.log->count(launch, report.profile, located);
  llvm::Error ofChecks = gpu.log->add(std::move(found));
  return llvm::joinErrors(std::move(ofChecks),
                          failureOf(report, launch, located));
}

} // namespace kiln
