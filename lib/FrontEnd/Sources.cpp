#include "FrontEnd/Sources.h"

#include "Binary/HostAssembly.h"
#include "Driver/FilesRead.h"
#include "FrontEnd/PrecompiledHeaders.h"
#include "FrontEnd/SourceFlags.h"
#include "Support/Text.h"
#include "Support/Wire.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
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

static std::vector<std::string> ownFolders(const SourceFile &source,
                                           const Options &options) {
  std::vector<std::string> folders = options.list(Option::Include);
  StringRef home = llvm::sys::path::parent_path(source.name);
  folders.emplace_back(home.empty() ? "." : home);
  return folders;
}

/// Marks the headers that are the user's, and checks them for what would make
/// the same text compile differently next time.
static void classifyHeaders(const Context &context, const SourceFile &source,
                            StringRef vendorRoot, JobResult &result) {
  auto usesTime = [](StringRef code) {
    return code.contains("__TIME__") || code.contains("__DATE__") ||
           code.contains("__TIMESTAMP__");
  };
  result.irreproducible |= usesTime(source.content.bytes.str());
  std::vector<std::string> folders = ownFolders(source, context.options);
  std::string vendorHeaders = joinPath(vendorRoot, "include/");
  for (FileRead &file : result.filesRead) {
    StringRef path = file.path;
    file.isUsers = (!path.starts_with("/") ||
                    llvm::any_of(folders,
                                 [&](StringRef folder) {
                                   return path.starts_with(folder);
                                 })) &&
                   (vendorRoot.empty() || !path.starts_with(vendorHeaders));
    if (!file.isUsers)
      continue;
    Blob content = llvm::expectedToOptional(readFile(path)).value_or(Blob());
    result.irreproducible |= usesTime(content.str());
    // clang read the source by itself, perhaps after an edit.
    if (llvm::sys::fs::equivalent(path, source.name)) {
      result.irreproducible |=
          normalizeText(content).str() != source.content.bytes.str();
      file.isUsers = false;
    }
    folders.push_back(llvm::sys::path::parent_path(path).str());
  }
  std::erase(folders, "");
  watchForNewHeaders(folders, result);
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
  StringRef folder = llvm::sys::path::parent_path(source.name);
  run.arguments.insert(run.arguments.end(),
                       {"-iquote", folder.empty() ? "." : folder.str(), "-"});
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
    classifyHeaders(context, source, flags.vendorRoot, result);
    if (!target && language == Format::Cuda)
      result.output = Blob(referToCudaFatbin(
          result.output.str(), sourceHashOf(source, context.options)));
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
  addInput(run, source);
  return runCached(context, describeRun(clang, run, source),
                   [&]() -> llvm::Expected<JobResult> {
                     KILN_ASSIGN(JobResult result, clang.run(run));
                     classifyHeaders(context, source, "", result);
                     return result;
                   });
}

static JobOutcome withErrorsInside(llvm::Expected<JobOutcome> attempt) {
  JobOutcome outcome;
  takeDiagnostics(inFile(inputLabel, std::move(attempt).moveInto(outcome)),
                  outcome.result.diagnostics);
  return outcome;
}

JobOutcome compileSource(const Context &context, const SourceFile &source,
                         const Target *target) {
  return withErrorsInside(tryCompile(context, source, target));
}

JobOutcome preprocessAssembly(const Context &context, const SourceFile &source,
                              const Target &target) {
  return withErrorsInside(tryPreprocess(context, source, target));
}

std::string authoredBeside(const Context &context, const JobResult &result) {
  std::set<std::string> headers;
  for (const FileRead &file : result.filesRead)
    if (file.isUsers)
      headers.insert(file.digest.hex());
  std::string authored;
  for (const std::string &define : context.options.list(Option::Define))
    authored += "\n-D" + define;
  for (const std::string &header : headers)
    authored += "\n" + header;
  return authored;
}

} // namespace kiln
