// The `info` action.

#include "Binary/Image.h"
#include "Driver/Actions.h"
#include "Driver/Inputs.h"
#include "Driver/Limits.h"

namespace kiln {

static llvm::Expected<ModuleReport> inspectFile(const Input &input,
                                                const Options &options) {
  KILN_ASSIGN(SourceFile file, readInput(input, "", /*map=*/true));
  const FormatInfo &format = infoOf(file.content.format);
  if (format.stage < Stage::Object || !format.vendor)
    return fail("this is {0}, and info reads AMD code objects and cubins",
                format.description);
  KILN_ASSIGN(Image image, readImage(file.content));
  return ModuleReport{.name = moduleNameOf(input.name, &image.target),
                      .target = image.target.id(),
                      .vendor = image.target.vendor(),
                      .format = file.content.format,
                      .kernels = reportKernels(image, options)};
}

llvm::Error inspect(const Context &context, Result &result) {
  for (const Input &input : context.request.inputs) {
    llvm::Expected<ModuleReport> module = inspectFile(input, context.options);
    if (module)
      result.report.modules.push_back(std::move(*module));
    else
      result.fail(inFile(input.name, module.takeError()));
  }
  checkLimits(context.options, result);
  return llvm::Error::success();
}

} // namespace kiln
