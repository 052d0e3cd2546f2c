// Page.html, Page.css and Page.js, around the traces and the sources as data.

#include "Explain/Page.h"

#include "Explain/Answer.h"
#include "Inspect/PageFile.h"
#include "Support/Files.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using llvm::StringRef;
using llvm::json::Array;
using llvm::json::Object;
using llvm::json::Value;

namespace kiln {

#pragma clang diagnostic ignored "-Wc23-extensions"
constexpr unsigned char markup[] = {
#embed "Page.html"
};
constexpr unsigned char style[] = {
#embed "Page.css"
};
constexpr unsigned char script[] = {
#embed "Page.js"
};

/// A binary from elsewhere can name any file, and pages get passed on. So only
/// what is named like a source goes in.
static Value readSource(const Context &context, const Input &input,
                        const std::string &path) {
  constexpr uint64_t largest = 4 << 20;
  std::optional<Blob> bytes;
  if (uint64_t size = 0;
      llvm::is_contained({".hip", ".cu", ".cuh", ".cl", ".c", ".cc", ".cpp",
                          ".cxx", ".h", ".hh", ".hpp", ".inc", ".inl", ".py",
                          ".mlir", ".ll", ".s", ".S", ".ptx"},
                         llvm::sys::path::extension(path)) &&
      llvm::sys::fs::is_regular_file(path) &&
      !llvm::sys::fs::file_size(path, size) && size <= largest) {
    context.files.noteRead(path, ReadAs::Input);
    bytes = llvm::expectedToOptional(readFile(path));
  }
  if (input.bytes && (path == input.name || path == "<stdin>"))
    bytes = input.bytes;
  return bytes ? Value(validUtf8(decodeText(*bytes).str())) : Value(nullptr);
}

static Object describe(const ModuleReport &module, const KernelReport &kernel,
                       llvm::ArrayRef<Finding> findings) {
  const Explanation &explanation = *kernel.explanation;
  const RegisterTrace &trace = explanation.trace;
  Array answer, rows, makers, spills, marks, files, counts;
  for (const auto &[topic, words] : answerFor(kernel, module.vendor))
    answer.push_back(Array{topic, validUtf8(words)});
  for (const RegisterTrace::Instruction &one : trace.instructions)
    rows.push_back(Array{one.address, validUtf8(one.text), one.file, one.line,
                         one.liveRegisters, one.loopDepth,
                         validUtf8(one.function)});
  for (std::optional<uint32_t> maker : trace.makers)
    if (maker)
      makers.push_back(*maker);
  for (const RegisterTrace::Spill &spill : trace.spills)
    spills.push_back(Array{spill.instruction, spill.isStore, spill.maker});
  for (const Finding &finding : findings)
    if (finding.target == module.target && finding.kernel == kernel.name)
      marks.push_back(Array{finding.place.address, finding.kindName(),
                            validUtf8(finding.message())});
  for (const std::string &file : trace.files)
    files.push_back(validUtf8(file));
  for (const auto &[address, one] : explanation.counts)
    counts.push_back(Array{address, one.allInstructions(), one.ldsConflicts,
                           one.globalBytesUsed, one.globalBytesMoved,
                           one.scratchBytes, one.activeLanes, one.lanes});
  return Object{{"headline", validUtf8(headlineOf(module, kernel))},
                {"answer", std::move(answer)},
                {"cap", explanation.cap.registers},
                {"peak", trace.peak},
                {"files", std::move(files)},
                {"rows", std::move(rows)},
                {"makers", std::move(makers)},
                {"spills", std::move(spills)},
                {"counts", std::move(counts)},
                {"findings", std::move(marks)}};
}

llvm::Expected<Blob> renderExplanations(const Context &context,
                                        const Input &input,
                                        const Report &report) {
  constexpr size_t mostInstructions = 2'000'000;
  Array kernels;
  Object sources;
  size_t instructions = 0;
  for (auto [module, kernel] : worstFirst(report)) {
    const RegisterTrace &trace = kernel->explanation->trace;
    instructions += trace.instructions.size();
    if (instructions > mostInstructions)
      return fail("a page holds at most {0:N} instructions; choose fewer "
                  "kernels with -t or --kernel",
                  mostInstructions);
    kernels.push_back(describe(*module, *kernel, report.findings));
    for (const std::string &path : trace.files)
      if (!sources.get(validUtf8(path)))
        sources[validUtf8(path)] = readSource(context, input, path);
  }
  Value data = Object{{"input", validUtf8(input.name)},
                      {"kernels", std::move(kernels)},
                      {"sources", std::move(sources)}};
  return Blob(assemblePage(markup, style, script, text("{0}", data)));
}

} // namespace kiln
