// Gathers what each #gpu.object says; a worker then puts it into the MLIR.

#include "Binary/Image.h"
#include "Compile/Emit.h"
#include "JobRunner/Jobs.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace kiln {

/// The names are upstream's where it has the figure.
static GpuKernel describeKernel(const KernelReport &kernel, Vendor vendor) {
  GpuKernel described{kernel.name};
  auto add = [&](StringRef name, Figure figure) {
    if (figure)
      described.figures.push_back({name.str(), *figure});
  };
  if (vendor == Vendor::Amd) {
    add("vgpr_count", kernel.registers);
    add("agpr_count", kernel.agprs);
    add("sgpr_count", kernel.sgprs);
    add("vgpr_spill_count", kernel.spilledVgprs);
    add("sgpr_spill_count", kernel.spilledSgprs);
    add("wavefront_size", kernel.waveSize);
    add("max_flat_workgroup_size", kernel.maxBlockSize);
    add("group_segment_fixed_size", kernel.sharedBytes);
    add("private_segment_fixed_size", kernel.stackBytes);
  } else {
    add("registers", kernel.registers);
    add("spill_store_bytes", kernel.spillStoreBytes);
    add("spill_load_bytes", kernel.spillLoadBytes);
    add("shared_bytes", kernel.sharedBytes);
    add("stack_bytes", kernel.stackBytes);
  }
  if (kernel.occupancy) {
    add("occupancy", kernel.occupancy->waves);
    add("max_occupancy", kernel.occupancy->maxWaves);
  }
  return described;
}

static uint64_t millisecondsIn(const ModuleReport &report,
                               std::initializer_list<Stage> stages) {
  double total = 0;
  for (const Timing &timing : report.timings)
    if (llvm::is_contained(stages, parseStage(timing.step)))
      total += timing.milliseconds;
  return std::llround(total);
}

static std::string withoutTimes(StringRef log) {
  std::string kept;
  for (StringRef line : llvm::split(log, '\n'))
    if (!line.empty() && !line.contains("Compile time ="))
      (kept += line) += '\n';
  return kept;
}

static llvm::Expected<GpuObject> describe(const Built &built,
                                          const Options &options, Stage stage) {
  const ModuleReport &report = built.outcome.report;
  GpuObject object{.place = built.unit.place,
                   .name = built.unit.module,
                   .format = stage == Stage::Binary
                                 ? GpuObject::Binary
                                 : (stage == Stage::Asm ? GpuObject::Assembly
                                                        : GpuObject::Bitcode),
                   .bytes = built.product(stage)->bytes,
                   .optLevel = built.unit.options.optLevel(),
                   .log = report.log};
  // Upstream has no bundles for AMD either.
  if (options.text(Option::MlirFormat) == "fatbin" &&
      built.unit.target.nvidia) {
    object.format = GpuObject::Fatbin;
    KILN_ASSIGN(object.bytes, bundleOf(built, options.flag(Option::Compress)));
  }
  if (options.flag(Option::NoTimes))
    object.log = withoutTimes(report.log);
  if (!options.flag(Option::NoTimes) && stage >= Stage::Asm)
    object.times.push_back(
        {"LLVMIRToISATimeInMs", millisecondsIn(report, {Stage::Asm})});
  if (!options.flag(Option::NoTimes) && stage == Stage::Binary)
    object.times.push_back(
        {"ISAToBinaryTimeInMs",
         millisecondsIn(report, {Stage::Object, Stage::Binary})});
  for (const KernelReport &kernel : report.kernels)
    object.kernels.push_back(describeKernel(kernel, report.vendor));
  return object;
}

llvm::Expected<Blob> packageMlir(const Contents &contents) {
  const Context &context = contents.context;
  const SourceFile &source = contents.device[0].unit.source;
  if (context.request.inputs.size() > 1 || !isMlir(source.content.format))
    return failIn(source.name,
                  "--emit mlir takes one input, which must be MLIR");
  EmbedTask task{context.options.list(Option::Target)};
  Stage stage = chooseEmitKind(context.options).stage.value_or(Stage::Binary);
  for (const Built &built : contents.device) {
    KILN_ASSIGN(task.objects.emplace_back(),
                describe(built, context.options, stage));
  }

  JobResult result = runJob(context, {std::move(task), source.content}).result;
  for (Diagnostic &diagnostic : result.diagnostics) {
    attribute(diagnostic, source);
    contents.result.add(std::move(diagnostic));
  }
  KILN_TRY(checkNoErrors(result.diagnostics));
  return result.as<Blob>();
}

} // namespace kiln
