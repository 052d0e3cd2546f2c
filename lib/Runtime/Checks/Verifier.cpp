#include "Runtime/Checks/Verifier.h"

#include "Runtime/Checks/Bisect.h"
#include "Runtime/EmulatedGpu.h"
#include "Runtime/Module.h"
#include "Support/Deadline.h"
#include "Support/Text.h"

#include <cmath>

namespace kiln {

using emulator::Order;

/// Of one launch with its reference. Memory is as it was before both.
class Verifier::Comparison {
public:
  Comparison(Verifier &verifier, const Kernel &kernel,
             const emulator::Launch &launch, CodeLines &lines,
             LoadedReference &reference)
      : verifier(verifier), kernel(kernel), launch(launch), lines(lines),
        reference(reference), name(kernel.module->reference->name),
        differences(verifier.gpu, kernel, launch.arguments, verifier.variables),
        hadHiddenState(verifier.itself.hasHiddenState ||
                       reference.understudy.hasHiddenState),
        backward(reference.understudy.rehearse(launch, Order::Backward)) {}

  /// Nothing if they agree.
  std::optional<DescribedFault> judge(const Outcome &own);
  /// For a launch that has faulted. Nothing if the reference has too.
  std::optional<std::string> remarkOnFault();

private:
  DescribedFault unchecked(const std::string &message) const {
    return describeKernel(Finding::Unchecked, launch, verifier.gpu.target,
                          message);
  }
  std::optional<DescribedFault> agree(const Outcome &own);
  void runForward();
  /// Leaves out the buffers in which the reference differs from itself.
  std::vector<Difference> differencesOf(const Outcome &outcome);
  DescribedFault describeMismatch(llvm::ArrayRef<Difference> all);
  llvm::Expected<bool> givesRightAnswer(const Blob &binary);
  std::string bisection();

  Verifier &verifier;
  const Kernel &kernel;
  const emulator::Launch &launch;
  CodeLines &lines;
  LoadedReference &reference;
  const std::string &name;
  Differences differences;
  const bool hadHiddenState;
  const Outcome backward;
  Outcome forward;
  double forwardSeconds = 0;
  std::vector<Difference> unstable;
};

std::optional<DescribedFault> Verifier::Comparison::agree(const Outcome &own) {
  if (!differences.changesAnything(own))
    return unchecked("not verified: the launch changed no memory, so there was "
                     "nothing to compare");
  verifier.gpu.log->noteAgreement(name);
  if (differences.guessed.empty())
    return std::nullopt;
  return unchecked(text("the tolerance was applied to {0} as if it held f32, "
                        "since its type is not known",
                        differences.guessed));
}

void Verifier::Comparison::runForward() {
  Stopwatch stopwatch;
  forward = reference.understudy.rehearse(launch, Order::Forward);
  forwardSeconds = stopwatch.milliseconds() / 1000;
  unstable = differences.between(forward, backward);
}

std::vector<Difference>
Verifier::Comparison::differencesOf(const Outcome &outcome) {
  std::vector<Difference> found = differences.between(outcome, forward);
  std::erase_if(found, [&](const Difference &one) {
    return llvm::any_of(unstable, [&](const Difference &other) {
      return other.buffer.start == one.buffer.start;
    });
  });
  return found;
}

/// Where rounding could be the cause, what would let it pass.
static std::string adviceOn(llvm::ArrayRef<Difference> all) {
  constexpr double mostFromRounding = 0.01;
  double farthest = std::ranges::max(all, {}, &Difference::farthest).farthest;
  if (farthest > mostFromRounding)
    return "";
  return text("; --tolerance 1e{0} would allow that",
              int(std::ceil(std::log10(std::max(farthest, 1e-300)))));
}

DescribedFault
Verifier::Comparison::describeMismatch(llvm::ArrayRef<Difference> all) {
  const Difference &first = all[0];
  uint64_t count = 0;
  for (const Difference &one : all)
    count += one.count;
  CodeLines *located = &lines;
  std::optional<emulator::LaunchFinding> store =
      verifier.itself.rehearse(launch, Order::Forward, first.address)
          .watchedStore;
  std::string message =
      text("mismatch: this stores {0} in {1}, where {2} has {3}",
           first.value(0), first.element(), name, first.value(1));
  if (!store) {
    located = reference.lines.get();
    store = reference.understudy.rehearse(launch, Order::Forward, first.address)
                .watchedStore;
    message =
        text("mismatch: nothing stores to {0}, which stays {1}, where {2} "
             "stores {3}{4}",
             first.element(), first.value(0), name, first.value(1),
             store ? " here" : "");
  }
  if (count > 1)
    message += text("; {0} differ in all", count);
  message += adviceOn(all);
  if (verifier.gpu.checks.bisects)
    message += "; " + bisection();
  if (!store)
    return describeKernel(Finding::Mismatch, launch, verifier.gpu.target,
                          message);
  store->message = message;
  return describeFault(std::move(*store), launch, verifier.gpu.target,
                       *located);
}

std::optional<DescribedFault> Verifier::Comparison::judge(const Outcome &own) {
  if (!backward.failure.empty())
    return unchecked(
        text("not verified, since {0} fails: {1}", name, backward.failure));
  if (differences.between(own, backward).empty())
    return agree(own);
  runForward();
  if (!forward.failure.empty())
    return unchecked(
        text("not verified, since {0} fails: {1}", name, forward.failure));
  std::vector<Difference> found = differencesOf(own);
  if (!found.empty() && hadHiddenState)
    return unchecked(text("not verified: an earlier launch has changed a "
                          "variable that only this code or only {0} has",
                          name));
  if (!found.empty())
    return describeMismatch(found);
  if (unstable.empty())
    return agree(own);
  const Difference &first = unstable[0];
  return unchecked(text(
      "not verified, since {0} differs from itself when its waves run in "
      "another order: {1} is {2} or {3}{4}. In one order, the two {5}",
      name, first.element(), first.value(0), first.value(1), adviceOn(unstable),
      differences.between(own, forward).empty() ? "agree" : "differ too"));
}

llvm::Expected<bool>
Verifier::Comparison::givesRightAnswer(const Blob &binary) {
  KILN_ASSIGN(auto executable, verifier.gpu.loadExecutable(binary));
  // A miscompiled loop may never end.
  emulator::Launch limited = launch;
  limited.timeoutSeconds = 5 + 100 * forwardSeconds;
  Outcome outcome = Understudy(*executable, verifier.variables)
                        .rehearse(limited, Order::Forward);
  return outcome.failure.empty() && differencesOf(outcome).empty();
}

std::string Verifier::Comparison::bisection() {
  auto [known, isNew] = verifier.bisections.try_emplace(kernel.name());
  if (!isNew)
    return known->second;
  const Recipe *recipe = lines.recipe;
  auto search = [&](const Context &context) -> llvm::Error {
    if (!kernel.module->report.modules[kernel.image].replaced.empty())
      return fail("a replacement has made this code, so no pass is to blame");
    if (!recipe || !recipe->passesThroughLlvm())
      return fail("it needs the source or the IR");
    return bisect(context, *recipe, kernel.name(),
                  [&](const Blob &binary) { return givesRightAnswer(binary); })
        .moveInto(known->second);
  };
  if (llvm::Error error = withOptionsOf(recipe, *verifier.gpu.session,
                                        *launch.cancelled, search))
    known->second = "cannot bisect: " + llvm::toString(std::move(error));
  return known->second;
}

std::optional<std::string> Verifier::Comparison::remarkOnFault() {
  if (!backward.failure.empty())
    return std::nullopt;
  std::string remark = text("{0} runs to its end", name);
  if (!verifier.gpu.checks.bisects)
    return remark;
  runForward();
  return remark + "; " + bisection();
}

llvm::Expected<Verifier::LoadedReference *>
Verifier::referenceFor(const Kernel &kernel) {
  KILN_ASSIGN(const DeviceBinary *binary,
              kernel.module->reference->find(kernel));
  if (auto known = references.find(binary); known != references.end())
    return &known->second;
  KILN_ASSIGN(auto loaded, gpu.loadExecutable(binary->bytes));
  Understudy understudy(*loaded, variables);
  auto lines = std::make_unique<CodeLines>(
      binary->bytes, binary->recipe ? &*binary->recipe : nullptr, *gpu.session);
  return &references
              .try_emplace(binary, std::move(loaded), std::move(understudy),
                           std::move(lines))
              .first->second;
}

emulator::LaunchReport Verifier::launch(const Kernel &kernel,
                                        emulator::Launch launch,
                                        CodeLines &lines,
                                        std::vector<DescribedFault> &found) {
  llvm::Expected<LoadedReference *> reference = referenceFor(kernel);
  if (!reference) {
    found.push_back(describeKernel(Finding::Unchecked, launch, gpu.target,
                                   "not verified: " +
                                       llvm::toString(reference.takeError())));
    return executable.launch(launch);
  }
  Comparison comparison(*this, kernel, launch, lines, **reference);
  launch.keepsJournal = true;
  emulator::LaunchReport report = executable.launch(launch);
  if (!report.refusal.empty() || *launch.cancelled)
    return report;
  exchange(report.journal);
  if (report.fault) {
    if (std::optional<std::string> remark = comparison.remarkOnFault())
      report.fault->message += "; " + *remark;
  } else if (auto finding =
                 comparison.judge(itself.outcomeOf(report.journal))) {
    found.push_back(std::move(*finding));
  }
  exchange(report.journal);
  return report;
}

} // namespace kiln
