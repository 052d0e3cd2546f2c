#include "FrontEnd/Sources.h"

#include "Binary/Containers/HostAssembly.h"
#include "FrontEnd/PrecompiledHeaders.h"
#include "FrontEnd/SourceFlags.h"
#include "Support/Text.h"
#include "Support/Wire.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MD5.h"
#include "llvm/Support/Path.h"

using llvm::StringRef;

namespace kiln {

/// What clang calls the compilation unit's ID. The folder is left out, so that
/// the commands for host and device may spell the path differently.
static std::string unitIdOf(const SourceFile &source, const Options &options) {
  return Digest::of(wire::encode(llvm::sys::path::filename(source.name),
                                 source.content.bytes,
                                 options.list(Option::Define)))
      .hex()
      .substr(0, 16);
}

std::string sourceHashOf(const SourceFile &source, const Options &options) {
  // As clang derives the hash in its symbols' names.
  return llvm::utohexstr(llvm::MD5Hash(unitIdOf(source, options)),
                         /*LowerCase=*/true);
}

/// The key has the source as kiln read it, and clang read it again.
static void checkSourceIsSame(const SourceFile &source, JobResult &result) {
  if (!source.isPlainFile)
    return;
  Blob now = llvm::expectedToOptional(readFile(source.name)).value_or(Blob());
  Digest digest = Digest::of(now.str());
  if (decodeText(now).str() != source.content.bytes.str() ||
      llvm::none_of(result.filesRead, [&](const FileRead &file) {
        return file.digest == digest;
      }))
    result.doNotCache(text("{0} changed during the compile", source.name));
}

/// Text from standard input has no folder to find its headers in.
static void addHomeFolder(std::vector<std::string> &flags,
                          const SourceFile &source) {
  StringRef folder = llvm::sys::path::parent_path(source.name);
  if (!source.isPlainFile)
    flags.insert(flags.end(), {"-iquote", folder.empty() ? "." : folder.str()});
}

/// clang reads a file itself where it can, which keeps its messages and its
/// search for headers exactly as they are without kiln.
static void addInput(Clang::Run &run, const SourceFile &source) {
  if (source.isPlainFile) {
    run.arguments.push_back(StringRef(source.name).starts_with("-") ||
                                    StringRef(source.name).starts_with("@")
                                ? "./" + source.name
                                : source.name);
    return;
  }
  std::string name;
  llvm::raw_string_ostream(name).write_escaped(source.name);
  run.standardInput =
      Blob(text("#line 1 \"{0}\"\n{1}", name, source.content.bytes.str()));
  run.arguments.emplace_back("-");
}

static std::string describeRun(const Clang &clang, const Clang::Run &run,
                               const SourceFile &source) {
  return wire::encode(clang.identity(), run.arguments, source.name,
                      source.content.bytes);
}

static llvm::Expected<JobOutcome> tryCompile(const Context &context,
                                             const SourceFile &source,
                                             const Target *target) {
  Format language = source.content.format;
  KILN_ASSIGN(Clang clang, Clang::find(context));
  KILN_ASSIGN(SourceFlags flags, sourceFlags(context, language, target));
  addHomeFolder(flags.common, source);
  Clang::Run run{.arguments = flags.common, .listHeaders = true};
  for (const std::string &define : context.options.list(Option::Define))
    run.arguments.push_back("-D" + define);
  if (language == Format::Hip || language == Format::Cuda)
    run.arguments.push_back("-cuid=" + unitIdOf(source, context.options));
  if (target)
    run.arguments.insert(run.arguments.end(), {"-c", "-emit-llvm", "-o", "-"});
  else
    run.arguments.insert(run.arguments.end(), {"-S", "-o", "-"});
  addInput(run, source);

  auto work = [&]() -> llvm::Expected<JobResult> {
    KILN_ASSIGN(JobResult result,
                flags.vendorRoot.empty()
                    ? clang.run(run)
                    : runWithHeaders(
                          context, {clang, flags.common, run, source, target}));
    checkSourceIsSame(source, result);
    if (!target && language == Format::Cuda)
      result.made = Blob(referToCudaFatbin(
          result.as<Blob>().str(), sourceHashOf(source, context.options)));
    return result;
  };
  return runCached(context, describeRun(clang, run, source), work);
}

static llvm::Expected<JobOutcome> tryPreprocess(const Context &context,
                                                const SourceFile &source,
                                                const Target &target) {
  KILN_ASSIGN(Clang clang, Clang::find(context));
  Clang::Run run{.arguments = {"-x", "assembler-with-cpp", "-E", "-nogpulib",
                               ("--target=" + vendorTriple(Vendor::Amd)).str(),
                               "-mcpu=" + target.id()},
                 .listHeaders = true};
  for (const std::string &folder : context.options.list(Option::Include))
    run.arguments.insert(run.arguments.end(), {"-I", folder});
  for (const std::string &define : context.options.list(Option::Define))
    run.arguments.push_back("-D" + define);
  addHomeFolder(run.arguments, source);
  addInput(run, source);
  return runCached(context, describeRun(clang, run, source),
                   [&]() -> llvm::Expected<JobResult> {
                     KILN_ASSIGN(JobResult result, clang.run(run));
                     checkSourceIsSame(source, result);
                     return result;
                   });
}

JobOutcome compileSource(const Context &context, const SourceFile &source,
                         const Target *target) {
  return withErrorsInside(tryCompile(context, source, target));
}

JobOutcome preprocessAssembly(const Context &context, const SourceFile &source,
                              const Target &target) {
  return withErrorsInside(tryPreprocess(context, source, target));
}

} // namespace kiln
