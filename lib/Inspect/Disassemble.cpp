// The `disasm` action.

#include "Inspect/ImageText.h"

#include "Binary/Detect.h"
#include "Binary/Image.h"
#include "Inspect/Actions.h"
#include "Inspect/Selection.h"
#include "Support/FileTransaction.h"
#include "Support/Text.h"
#include "UserFiles/Inputs.h"
#include "UserFiles/Outputs.h"

#include "llvm/Support/FileSystem.h"

using llvm::StringRef;

namespace kiln {

/// NVIDIA's code comes as PTX where there is some, since that can be edited.
static llvm::Expected<std::vector<FoundImage>>
chooseImages(const Context &context, const OpenedBinary &binary) {
  KILN_ASSIGN(std::vector<FoundImage> selected, selectImages(context, binary));
  bool wantsSass = context.options.flag(Option::Sass);
  std::map<size_t, FoundImage> chosen;
  for (const FoundImage &image : selected) {
    const FoundImage *ptx = nullptr;
    if (!wantsSass && !context.options.has(Option::Image))
      ptx = ptxFor(binary, image);
    if (!wantsSass || image.format == Format::Cubin)
      chosen.try_emplace((ptx ? *ptx : image).number, ptx ? *ptx : image);
  }
  if (chosen.empty())
    return failIn(binary.name, "--sass needs a cubin, and none is selected");
  auto images = llvm::make_second_range(chosen);
  return std::vector<FoundImage>(images.begin(), images.end());
}

namespace {
struct Disassembled {
  ModuleReport report;
  OutputFile file;
  std::vector<Diagnostic> diagnostics;
};
} // namespace

static llvm::Error disassembleOne(const Context &context,
                                  const KernelFilter &filter,
                                  llvm::Expected<Artifact> loaded,
                                  Disassembled &made) {
  KILN_ASSIGN(Artifact image, std::move(loaded));
  KILN_ASSIGN(std::vector<std::string> names, kernelNamesOf(image));
  bool isPart = std::erase_if(
      names, [&](const std::string &name) { return !filter.matches(name); });
  KILN_ASSIGN(
      ImageText shown,
      imageAsText(context, image, isPart ? names : std::vector<std::string>()));
  made.diagnostics = std::move(shown.warnings);
  bool isSass = image.format == Format::Cubin;
  if (isSass)
    made.diagnostics.push_back(
        {Severity::Note, "SASS is read-only; kiln patch takes PTX or a cubin"});
  made.report.vendor = *infoOf(image.format).vendor;
  made.report.format =
      isSass ? image.format : stageFormat(Stage::Asm, made.report.vendor);
  for (std::string &name : names)
    made.report.kernels.push_back({std::move(name)});
  made.file.extension =
      isSass ? ".sass" : infoOf(made.report.format).extension.str();
  made.file.bytes = shown.text;
  return llvm::Error::success();
}

static std::vector<Disassembled>
nameOutputs(const OpenedBinary &binary, llvm::ArrayRef<FoundImage> images) {
  std::map<std::string, unsigned> counts;
  for (const FoundImage &image : images)
    ++counts[image.targetId];
  std::vector<Disassembled> outputs;
  for (const FoundImage &image : images) {
    std::string name =
        moduleNameOf(binary.name, image.target ? &*image.target : nullptr);
    if (counts[image.targetId] > 1)
      name += text("-{0}", image.number);
    outputs.push_back({{.name = name, .target = image.targetId},
                       {name, name + "-" + safeFileName(image.targetId)}});
  }
  return outputs;
}

llvm::Error disassemble(const Context &context, Result &result) {
  if (context.request.inputs.size() > 1)
    return wrongUsage("disasm takes one file");
  KILN_ASSIGN(OpenedBinary binary, openBinary(context.request.inputs[0]));
  KILN_ASSIGN(KernelFilter filter, KernelFilter::from(context.options));
  KILN_ASSIGN(std::vector<FoundImage> images, chooseImages(context, binary));
  for (const Diagnostic &problem : binary.problems)
    result.warn(problem.message, problem.file);
  StringRef output = context.options.text(Option::Output);
  bool writes = !output.empty() || context.request.writeByDefault;
  bool streams = writes && images.size() > 1;
  bool discards = Destination::of(output).isDiscarded();
  if (streams && !discards && !output.ends_with("/") &&
      !llvm::sys::fs::is_directory(output))
    return llvm::joinErrors(
        askForChoice(binary, images),
        fail({Severity::Note, "with -o FOLDER/, each gets a file of its own"}));
  if (streams && !discards)
    KILN_TRY(createFolders(output));

  // A large library makes gigabytes, so each file is written as it is made.
  std::vector<Disassembled> made = nameOutputs(binary, images);
  FileTransaction transaction;
  std::mutex mutex;
  KILN_TRY(forEachImage(context, images, [&](size_t index, auto image) {
    Disassembled &one = made[index];
    llvm::Error error = disassembleOne(context, filter, std::move(image), one);
    if (!error && streams) {
      std::scoped_lock lock(mutex);
      one.report.output =
          discards ? output.str()
                   : joinPath(output, one.file.stem + one.file.extension);
      error = context.files.claim(one.report.output, WrittenAs::Output);
      if (!error)
        error = transaction.add(one.report.output,
                                std::exchange(one.file.bytes, {}));
    }
    takeDiagnostics(std::move(error), one.diagnostics);
  }));
  for (auto [image, one] : llvm::zip(images, made)) {
    for (Diagnostic &diagnostic : one.diagnostics) {
      if (diagnostic.severity == Severity::Error && diagnostic.file.empty() &&
          image.place.container)
        diagnostic.message = image.describe() + ": " + diagnostic.message;
      if (diagnostic.file.empty())
        diagnostic.file = binary.name;
      result.add(diagnostic);
    }
    result.report.modules.push_back(one.report);
    if (!streams)
      result.artifacts.push_back(
          {text("{0}/{1}/{2}", one.report.name, one.report.target,
                one.file.extension == ".sass" ? "sass" : "asm"),
           one.file.bytes});
  }
  KILN_TRY(result.check());
  if (!writes)
    return llvm::Error::success();
  made[0].file.modules = {0};
  if (!streams)
    return writeOutputs(context, made[0].file, result);
  KILN_TRY(transaction.commit());
  for (const Disassembled &one : made)
    result.written.push_back(one.report.output);
  return llvm::Error::success();
}

} // namespace kiln
