#include "Compile/AssemblyInput.h"

#include "Binary/Amd/NewerTriples.h"
#include "Binary/Detect.h"
#include "FrontEnd/Sources.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"

using llvm::StringRef;

namespace kiln {

bool isPreprocessed(const SourceFile &file, const Options &options) {
  // A file that asks nothing of the preprocessor needs no clang.
  return file.content.format == Format::AmdAssembly &&
         file.name.ends_with(".S") &&
         (file.content.bytes.str().contains('#') ||
          options.has(Option::Define));
}

/// To the assembler these are comments, so it would take both arms of an #if.
static void warnOfDirectives(const SourceFile &file, BuiltUnit &built) {
  StringRef source = file.content.bytes.str();
  for (size_t at = source.find('#'); at != StringRef::npos;
       at = source.find('#', at + 1)) {
    StringRef word = source.substr(at + 1).take_while(llvm::isAlpha);
    if (!llvm::is_contained({"if", "ifdef", "ifndef", "define", "include"},
                            word) ||
        !source.slice(source.rfind('\n', at) + 1, at).trim().empty())
      continue;
    built.diagnostics.push_back(
        {Severity::Warning,
         text("#{0} is only a comment here; the preprocessor runs on files "
              "whose name ends in .S",
              word),
         file.name, lineAt(source, at)});
    return;
  }
}

llvm::Error prepareAssembly(const Context &context, const Unit &unit,
                            const SourceFile &file, Artifact &code,
                            CompileTask &task, BuiltUnit &built) {
  if (isPreprocessed(file, unit.options)) {
    JobOutcome outcome = preprocessAssembly(context, file, unit.target);
    built.report.cached &= outcome.cached;
    llvm::append_range(built.filesRead, outcome.result.filesRead);
    llvm::append_range(built.report.savings,
                       savingsOf(outcome.result, "the preprocessed text"));
    for (Diagnostic &diagnostic : outcome.result.diagnostics)
      attribute(diagnostic, file);
    llvm::Error errors = takeErrors(outcome.result.diagnostics);
    llvm::append_range(built.diagnostics, outcome.result.diagnostics);
    if (errors)
      return errors;
    code.bytes = withClassicTargetIds(outcome.result.as<Blob>());
  } else {
    warnOfDirectives(file, built);
    // Beside a source, defines are for that.
    if (!isSource(unit.source.content.format))
      task.defines = unit.options.list(Option::Define);
  }

  // Paths would keep equal jobs from sharing a cache entry, so only assembly
  // that needs them gets them.
  if (mayIncludeFiles(code.bytes.str())) {
    task.includeFolders.push_back(
        absolutePath(llvm::sys::path::parent_path(file.name)));
    task.includeFolders.push_back(absolutePath("."));
    for (const std::string &folder : unit.options.list(Option::Include))
      task.includeFolders.push_back(absolutePath(folder));
  }
  return llvm::Error::success();
}

void pointAtUsersLine(Diagnostic &diagnostic, const Job &job) {
  const Artifact *code = diagnostic.file == inputLabel ? &job.input : nullptr;
  if (diagnostic.file == replacementLabel && job.compile().replacement)
    code = &job.compile().replacement->artifact;
  if (code && code->format == Format::AmdAssembly &&
      code->bytes.str().starts_with("# 1 \""))
    followLineMarks(code->bytes.str(), diagnostic.file, diagnostic.line);
}

} // namespace kiln
