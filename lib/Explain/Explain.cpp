#include "Explain/Explain.h"

#include "Binary/Image.h"
#include "Check/FinishedCode.h"
#include "Explain/Blame.h"
#include "Explain/Lines.h"
#include "Explain/Page.h"
#include "Explain/Sass.h"
#include "Explain/Trials.h"
#include "Inspect/PageFile.h"
#include "JobRunner/Jobs.h"

namespace kiln {
namespace {
/// What explaining one image gives, besides its kernels' explanations.
struct Remarks {
  std::vector<Diagnostic> warnings;
  std::vector<Finding> findings;
};
} // namespace

static llvm::Expected<std::vector<RegisterTrace>>
traceAmd(const Context &context, const Artifact &image,
         llvm::ArrayRef<KernelReport> kernels, Remarks &remarks) {
  TraceTask task{.wantsListing = context.options.has(Option::Html)};
  CheckTask checking;
  for (const KernelReport &kernel : kernels) {
    task.kernels.push_back(
        {kernel.name, kernel.spillsToMemory(), kernel.spilledSgprs > 0});
    checking.kernels.push_back(kernel.name);
  }
  std::vector<Diagnostic> ofLink;
  KILN_ASSIGN(Artifact code, linkedIfObject(context, image, ofLink));
  KILN_ASSIGN(JobResult traced,
              runQuietJob(context, {task, code}, remarks.warnings));
  if (task.wantsListing) {
    KILN_ASSIGN(Checked checked, checkCode(context, code, checking));
    remarks.findings = std::move(checked.findings);
  }
  return std::move(traced.as<Traced>().traces);
}

static llvm::Error explainImage(const Context &context, const Artifact &image,
                                llvm::MutableArrayRef<KernelReport> kernels,
                                Remarks &remarks) {
  if (kernels.empty() || infoOf(image.format).stage < Stage::Object)
    return llvm::Error::success();
  KILN_ASSIGN(Target target, imageTarget(image));
  std::vector<RegisterTrace> traces(kernels.size());
  // The cap and the trials are of use even so.
  if (llvm::Error error =
          (target.amd ? traceAmd(context, image, kernels, remarks)
                      : traceSass(context, image, kernels))
              .moveInto(traces))
    remarks.warnings.push_back(
        {Severity::Warning, "the registers cannot be followed: " +
                                llvm::toString(std::move(error))});
  for (auto [kernel, trace] : llvm::zip(kernels, traces)) {
    if (!kernel.occupancy)
      continue;
    kernel.explanation = std::make_shared<Explanation>(
        Explanation{.cap = registerCapOf(target, kernel.occupancy->demand,
                                         kernel.spillsToMemory()),
                    .whyNoTrials = "they need the source or the IR",
                    .trace = std::move(trace)});
    assignBlame(*kernel.explanation);
  }
  return context.deadline().checkCancelled();
}

static void addRemarks(const Remarks &remarks, llvm::StringRef input,
                       Result &result) {
  for (const Diagnostic &warning : remarks.warnings)
    result.warn(warning.message, input.str());
  addFindings(remarks.findings, input, Strictness::Warn, result);
}

static llvm::Error explainCompiled(const Context &context, const Input &input,
                                   const KernelFilter &filter, Result &result) {
  KILN_ASSIGN(
      std::vector<CompiledUnit> units,
      compileInput(context, input, {.checks = Goal::Nothing}, filter, result));
  KILN_ASSIGN(std::vector<Artifact> images,
              binariesWithLines(context, input, units, result));
  for (auto [compiled, image] : llvm::zip(units, images)) {
    auto &[unit, built] = compiled;
    Remarks remarks;
    KILN_TRY(explainImage(context, image, built.report.kernels, remarks));
    if (unit.firstStage() == Stage::Ir && !unit.options.has(Option::Llvm))
      if (llvm::Error error = runTrials(context, unit, built.report.kernels))
        result.warn(llvm::toString(std::move(error)), input.name);
    for (KernelReport &kernel : built.report.kernels)
      if (kernel.explanation && unit.options.has(Option::Llvm))
        kernel.explanation->whyNoTrials = "only kiln's own LLVM makes them";
    addRemarks(remarks, input.name, result);
    addModules({built.report}, filter, result);
  }
  return llvm::Error::success();
}

static llvm::Error explainBinary(const Context &context, const Input &input,
                                 const KernelFilter &filter, Result &result) {
  KILN_ASSIGN(Listing listing, openListing(context, input, result));
  std::vector<Remarks> remarks(listing.images.size());
  KILN_ASSIGN(
      std::vector<ModuleReport> modules,
      describeImages(
          context, listing, filter, result,
          [&](size_t index, const Artifact &image, ModuleReport &module) {
            return explainImage(context, image, module.kernels, remarks[index]);
          }));
  for (const Remarks &ofImage : remarks)
    addRemarks(ofImage, input.name, result);
  addModules(std::move(modules), filter, result);
  return llvm::Error::success();
}

llvm::Expected<Blob> explainProfile(const Context &outer,
                                    llvm::ArrayRef<ProfiledKernel> kernels) {
  Report report;
  Input input{"a profile"};
  for (const ProfiledKernel &kernel : kernels) {
    Context context = outer;
    context.options.set(Option::Html);
    context.options.set(Option::BlockSize, std::to_string(kernel.blockSize));
    context.options.set(Option::DynamicShared,
                        std::to_string(kernel.dynamicSharedBytes));
    Artifact code{Format::CodeObject, kernel.codeObject};
    KILN_ASSIGN(Image image, readImage(code));
    std::erase_if(image.kernels, [&](const ImageKernel &one) {
      return one.signature.name != kernel.name;
    });
    ModuleReport &module = report.modules.emplace_back(
        ModuleReport{.target = image.target.id(),
                     .format = code.format,
                     .kernels = reportKernels(image, context.options)});
    Remarks remarks;
    KILN_TRY(explainImage(context, code, module.kernels, remarks));
    llvm::append_range(report.findings, remarks.findings);
    for (const KernelReport &explained : module.kernels)
      if (explained.explanation) {
        explained.explanation->whyNoTrials = "'kiln explain' makes them";
        explained.explanation->counts = kernel.counts;
      }
    if (kernel.input.bytes)
      input = kernel.input;
  }
  return renderExplanations(outer, input, report);
}

llvm::Error explain(const Context &context, Result &result) {
  if (context.request.inputs.size() != 1)
    return wrongUsage("explain takes one file");
  KILN_TRY(parseTargets(context.options.list(Option::Target)).takeError());
  KILN_ASSIGN(KernelFilter filter, KernelFilter::from(context.options));
  KILN_ASSIGN(Input input, keptIfPipe(context.request.inputs[0]));
  KILN_TRY(inFile(input.name, (needsCompiling(context, input) ? explainCompiled
                                                              : explainBinary)(
                                  context, input, filter, result)));
  KILN_TRY(checkSomeMatch(context, filter, result));
  KILN_TRY(result.check());
  if (llvm::none_of(result.report.modules, [](const ModuleReport &module) {
        return llvm::any_of(module.kernels,
                            std::mem_fn(&KernelReport::explanation));
      }))
    return failIn(input.name, "it has no kernel with machine code to explain");
  if (!context.options.has(Option::Html))
    return llvm::Error::success();
  KILN_ASSIGN(Blob page, renderExplanations(context, input, result.report));
  return writePage(context, page, result);
}

} // namespace kiln
