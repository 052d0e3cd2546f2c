#include "Check/Check.h"

#include "Check/FinishedCode.h"

namespace kiln {

static Finding notAmdCode(const ModuleReport &module) {
  return {.opening = text("this is {0}, and only AMD's machine code is checked",
                          infoOf(module.format).description),
          .target = module.target};
}

/// A library has thousands of images that are unchecked for one reason.
static void addAll(std::vector<Finding> findings, llvm::StringRef input,
                   Result &result) {
  std::map<std::pair<std::string, std::string>, size_t> ofImages;
  std::vector<Finding> merged;
  for (Finding &finding : findings) {
    if (finding.kind == Finding::Unchecked && finding.kernel.empty())
      if (auto [same, isNew] = ofImages.try_emplace(
              {finding.target, finding.opening}, merged.size());
          !isNew) {
        ++merged[same->second].count;
        continue;
      }
    merged.push_back(std::move(finding));
  }
  addFindings(merged, input, Strictness::FailAndList, result);
}

static llvm::Error checkCompiled(const Context &context, const Input &input,
                                 const KernelFilter &filter, Result &result) {
  KILN_ASSIGN(
      std::vector<CompiledUnit> units,
      compileInput(context, input, {.checks = Goal::AllCode}, filter, result));
  std::vector<Finding> findings;
  for (auto &[unit, built] : units) {
    if (!unit.target.amd)
      findings.push_back(notAmdCode(built.report));
    llvm::copy_if(built.findings, std::back_inserter(findings),
                  [&](const Finding &finding) {
                    return finding.kernel.empty() ||
                           filter.matches(finding.kernel);
                  });
    addModules({built.report}, filter, result);
  }
  addAll(std::move(findings), input.name, result);
  return llvm::Error::success();
}

static llvm::Error checkBinary(const Context &context, const Input &input,
                               const KernelFilter &filter, Result &result) {
  KILN_ASSIGN(Listing listing, openListing(context, input, result));
  std::vector<std::vector<Finding>> ofImages(listing.images.size());
  auto visit = [&](size_t index, const Artifact &image,
                   ModuleReport &module) -> llvm::Error {
    if (image.bytes.empty() || !module.origin->error.empty() ||
        (module.kernels.empty() && !filter.matchesAll()))
      return llvm::Error::success();
    if (image.format != Format::CodeObject &&
        image.format != Format::AmdObject) {
      ofImages[index] = {notAmdCode(module)};
      return llvm::Error::success();
    }
    CheckTask task;
    if (!filter.matchesAll())
      for (const KernelReport &kernel : module.kernels)
        task.kernels.push_back(kernel.name);
    KILN_ASSIGN(Checked checked, checkCode(context, image, task));
    ofImages[index] = std::move(checked.findings);
    return llvm::Error::success();
  };
  KILN_ASSIGN(std::vector<ModuleReport> modules,
              describeImages(context, listing, filter, result, visit));
  addModules(std::move(modules), filter, result);
  std::vector<Finding> findings;
  for (std::vector<Finding> &ofImage : ofImages)
    std::ranges::move(ofImage, std::back_inserter(findings));
  addAll(std::move(findings), input.name, result);
  return llvm::Error::success();
}

llvm::Error check(const Context &context, Result &result) {
  KILN_TRY(parseTargets(context.options.list(Option::Target)).takeError());
  if (context.options.flag(Option::Fix))
    return fix(context, result);
  if (context.options.has(Option::Output))
    return wrongUsage("check writes a file only with --fix");
  KILN_ASSIGN(KernelFilter filter, KernelFilter::from(context.options));
  // A file that cannot be read decides the status, whatever the others hold.
  bool hasFailed = false;
  for (const Input &named : context.request.inputs) {
    auto attempt = [&]() -> llvm::Error {
      KILN_ASSIGN(Input input, keptIfPipe(named));
      return (needsCompiling(context, input) ? checkCompiled : checkBinary)(
          context, input, filter, result);
    };
    result.status = Status::Success;
    result.fail(inFile(named.name, attempt()));
    if (result.status == Status::WrongUsage)
      return result.check();
    hasFailed |= result.status == Status::Failed;
    KILN_TRY(context.deadline().checkCancelled());
  }
  if (hasFailed)
    result.status = Status::Failed;
  else if (hasError(result.report.diagnostics))
    result.status = Status::LimitExceeded;
  KILN_TRY(checkSomeMatch(context, filter, result));
  return result.check();
}

} // namespace kiln
