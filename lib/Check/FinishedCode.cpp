#include "Check/FinishedCode.h"

#include "Binary/Detect.h"
#include "Compile/Plan.h"

#include "llvm/Support/FileSystem.h"

namespace kiln {

llvm::Expected<Input> keptIfPipe(const Input &input) {
  if (input.bytes || llvm::sys::fs::is_regular_file(input.name))
    return input;
  KILN_ASSIGN(Blob bytes, bytesOf(input));
  return Input{input.name, bytes};
}

bool needsCompiling(const Context &context, const Input &input) {
  std::optional<Blob> bytes = llvm::expectedToOptional(bytesOf(input));
  if (!bytes)
    return false;
  Artifact content =
      detect(*bytes, input.name, context.options.text(Option::Language));
  // MLIR may hold finished binaries, or modules.
  if (isMlir(content.format))
    return llvm::errorToBool(openBinary(input).takeError());
  return isSource(content.format) || isLlvm(content.format) ||
         content.format == Format::AmdAssembly || content.format == Format::Ptx;
}

llvm::Expected<std::vector<CompiledUnit>>
compileInput(const Context &outer, const Input &input, const Goal &goal,
             const KernelFilter &filter, Result &result) {
  Request request = outer.request;
  request.inputs = {input};
  Context context{request, outer.options, outer.environment, outer.resources,
                  outer.files};
  for (Option option : {Option::Dump, Option::Output, Option::Split})
    context.options.clear(option);
  context.options.set(Option::Emit, "binary");
  Result planning;
  llvm::Expected<Plan> plan =
      makePlan(context, chooseEmitKind(context.options), planning);
  llvm::Error errors = result.addAllButErrors(planning.report.diagnostics);
  if (!plan)
    return llvm::joinErrors(std::move(errors), plan.takeError());
  KILN_TRY(std::move(errors));

  std::vector<CompiledUnit> units;
  for (Unit &unit : plan->units)
    units.push_back({std::move(unit)});
  parallelFor(units.size(), context.options.jobs(), [&](size_t index) {
    units[index].built = buildUnit(context, units[index].unit, goal, {});
  });
  for (auto &[unit, built] : units) {
    KILN_TRY(result.addAllButErrors(built.diagnostics));
    llvm::erase_if(built.report.kernels, [&](const KernelReport &kernel) {
      return !filter.matches(kernel.name);
    });
  }
  return units;
}

} // namespace kiln
