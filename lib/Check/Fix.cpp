// `check --fix`: inserts the lines that the findings ask for, assembles the
// text again, and goes on until nothing more can be cured. Waits go in before
// nops, since each is also a wait state. A binary takes the way of `disasm` and
// `patch`.

#include "Check/Check.h"
#include "Check/FinishedCode.h"
#include "Check/Insertions.h"
#include "Inspect/ImageText.h"
#include "Patch/Patch.h"
#include "Support/Demangle.h"
#include "Support/Text.h"
#include "UserFiles/Inputs.h"
#include "UserFiles/Outputs.h"

#include "llvm/Support/Path.h"

using llvm::StringRef;

namespace kiln {
namespace {

struct Repair {
  std::string text;
  size_t addedLines = 0;
  std::vector<ModuleReport> modules;
  /// Their lines are those of `text`.
  std::vector<Finding> left;
};

} // namespace

/// The waits that can be put into `file`, or else the other cures.
static std::vector<const Finding *> nextCures(llvm::ArrayRef<Finding> findings,
                                              StringRef file) {
  std::vector<const Finding *> cures;
  for (Finding::Kind kind : {Finding::Wait, Finding::Hazard}) {
    for (const Finding &finding : findings)
      if (finding.kind == kind && !finding.insert.empty() &&
          finding.insertBefore.line && finding.insertBefore.file == file)
        cures.push_back(&finding);
    if (!cures.empty())
      break;
  }
  return cures;
}

static llvm::Expected<Repair> repair(const Context &context, StringRef name,
                                     std::string source,
                                     const KernelFilter &filter,
                                     Result &result) {
  constexpr unsigned mostRounds = 12;
  Repair repair{std::move(source)};
  std::vector<CodeShape> original;
  for (unsigned round = 0;; ++round) {
    // Later rounds would only repeat the warnings, with other lines.
    Result repeated;
    KILN_ASSIGN(std::vector<CompiledUnit> units,
                compileInput(context, {name.str(), Blob(repair.text)},
                             {.checks = Goal::AllCode, .isForRepair = true},
                             filter, round == 0 ? result : repeated));
    std::vector<CodeShape> shapes;
    repair.left.clear();
    repair.modules.clear();
    for (auto &[unit, built] : units) {
      shapes.push_back(built.shape);
      repair.modules.push_back(built.report);
      for (Finding &finding : built.findings)
        if (finding.kernel.empty() || filter.matches(finding.kernel))
          repair.left.push_back(std::move(finding));
    }
    if (round == 0)
      original = shapes;
    if (shapes != original)
      return fail("new lines would change where a branch or an address leads, "
                  "since its distance is written as a number; use a label, or "
                  "fix the binary that this file makes");
    std::vector<const Finding *> cures = nextCures(repair.left, name);
    if (cures.empty() || round == mostRounds)
      break;
    repair.text = insertCures(repair.text, cures, repair.addedLines);
  }
  for (const CodeShape &shape : original)
    if (repair.addedLines && !shape.hidingFunctions.empty())
      result.warn(text("an address in '{0}' depends on the program counter in "
                       "a way that kiln cannot follow; the new lines spoil it "
                       "unless its distance is made of labels",
                       printable(functionName(shape.hidingFunctions[0]))),
                  name.str());
  return repair;
}

/// Gives `text` the line ends and the mark of the UTF-8 file `original`.
static std::string savedLike(std::string text, const Blob &original) {
  Encoding encoding;
  decodeText(original, &encoding);
  StringRef bytes = original.str();
  if (!encoding.isUtf16 && bytes.count("\r\n") == bytes.count('\n') &&
      bytes.contains('\n'))
    text = replaceAll(text, "\n", "\r\n");
  return bytes.take_front(encoding.markSize).str() + text;
}

static bool asksForAssembly(const Options &options) {
  StringRef output = options.text(Option::Output);
  return output.ends_with_insensitive(".s") || output.ends_with(".asm");
}

/// Puts each repaired image back into the file.
static llvm::Expected<Blob> patchIn(const Context &outer, const Input &binary,
                                    llvm::ArrayRef<FoundImage> images,
                                    llvm::ArrayRef<Repair> repairs) {
  KILN_ASSIGN(Blob bytes, bytesOf(binary));
  for (auto [image, repair] : llvm::zip(images, repairs)) {
    if (repair.addedLines == 0)
      continue;
    Request request{.action = "patch",
                    .inputs = {{binary.name, bytes},
                               {"the repaired code", Blob(repair.text)}},
                    .cancelled = outer.request.cancelled};
    Context context{request, outer.options, outer.environment, outer.resources};
    for (Option option : {Option::Output, Option::Kernel, Option::Check})
      context.options.clear(option);
    context.options.set(Option::Image, std::to_string(image.number));
    Result patched;
    KILN_TRY(patch(context, patched));
    bytes = patched.artifacts.at(0).bytes;
  }
  return bytes;
}

static llvm::Expected<Blob> fixBinary(const Context &context,
                                      const Input &input,
                                      const KernelFilter &filter,
                                      std::vector<Repair> &repairs,
                                      Result &result) {
  KILN_ASSIGN(OpenedBinary binary, openBinary(input));
  KILN_ASSIGN(std::vector<FoundImage> images, selectImages(context, binary));
  llvm::erase_if(images, [](const FoundImage &image) {
    return !image.target || !image.target->amd;
  });
  if (images.empty())
    return fail("it has no AMD machine code to fix");
  bool wantsText = asksForAssembly(context.options);
  if (wantsText && images.size() > 1)
    return askForChoice(binary, images);
  for (const FoundImage &image : images) {
    KILN_ASSIGN(Artifact code, image.load());
    KILN_ASSIGN(Checked checked, checkCode(context, code, {}));
    if (!wantsText && llvm::all_of(checked.findings, [](const Finding &one) {
          return one.insert.empty();
        })) {
      KILN_ASSIGN(auto names, kernelNamesOf(code));
      ModuleReport module{moduleNameOf(input.name), image.targetId};
      module.format = code.format;
      for (std::string &name : names)
        module.kernels.push_back({std::move(name)});
      repairs.push_back({"", 0, {module}, std::move(checked.findings)});
      continue;
    }
    KILN_ASSIGN(ImageText assembly, imageAsText(context, code));
    for (Diagnostic &warning : assembly.warnings)
      result.warn(std::move(warning.message), input.name);
    Context own = context;
    own.options.clear(Option::Target);
    KILN_ASSIGN(
        repairs.emplace_back(),
        repair(own, input.name, assembly.text.str().str(), filter, result));
    // No file has the lines of that text.
    if (!wantsText)
      for (Finding &finding : repairs.back().left)
        for (Finding::Place *place : finding.places())
          *place = {place->address, place->instruction};
  }
  if (wantsText)
    return Blob(repairs[0].text);
  return patchIn(context, input, images, repairs);
}

llvm::Error fix(const Context &outer, Result &result) {
  const Request &request = outer.request;
  // Only kiln's own assembler tells which line an instruction comes from.
  Context context = outer;
  context.options.clear(Option::Llvm);
  if (request.options.has(Option::Llvm))
    result.warn("--llvm has no effect on --fix");
  if (request.inputs.size() != 1)
    return wrongUsage("--fix takes one file");
  if (request.writeByDefault && !context.options.has(Option::Output))
    return wrongUsage("--fix never changes its input; name the copy with -o");
  KILN_ASSIGN(KernelFilter filter, KernelFilter::from(context.options));
  KILN_ASSIGN(Input input, keptIfPipe(request.inputs[0]));
  std::vector<Repair> repairs;
  OutputFile file{.stem = safeFileName(llvm::sys::path::filename(input.name))};
  auto attempt = [&]() -> llvm::Error {
    if (!needsCompiling(context, input)) {
      if (!input.bytes && !asksForAssembly(context.options))
        file.modeFrom = input.name;
      return fixBinary(context, input, filter, repairs, result)
          .moveInto(file.bytes);
    }
    KILN_ASSIGN(SourceFile source,
                readInput(input, context.options.text(Option::Language)));
    if (source.content.format != Format::AmdAssembly)
      return fail("--fix takes AMD assembly or a binary, but this is {0}; "
                  "compile it first",
                  infoOf(source.content.format).description);
    KILN_ASSIGN(Blob bytes, bytesOf(input));
    KILN_ASSIGN(repairs.emplace_back(),
                repair(context, input.name, decodeText(bytes).str().str(),
                       filter, result));
    file.bytes = Blob(savedLike(repairs[0].text, bytes));
    return llvm::Error::success();
  };
  KILN_TRY(inFile(input.name, attempt()));
  size_t added = 0;
  for (Repair &repair : repairs) {
    added += repair.addedLines;
    addModules(repair.modules, filter, result);
  }
  KILN_TRY(checkSomeMatch(context, filter, result));
  result.artifacts.push_back({"fixed", file.bytes});
  KILN_TRY(writeOutputs(context, file, result));
  result.add(
      {Severity::Note, "inserted " + countOf(added, "line"), input.name});
  for (Repair &repair : repairs) {
    for (Finding &finding : repair.left)
      for (Finding::Place *place : finding.places())
        if (place->file == input.name && !result.written.empty())
          place->file = result.written[0];
    addFindings(repair.left, input.name, Strictness::FailAndList, result);
  }
  return result.check();
}

} // namespace kiln
