#include "JobRunner/UsersLlvm.h"

#include "JobRunner/FilesRead.h"
#include "JobRunner/Jobs.h"
#include "Support/Process.h"
#include "Support/Wire.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"

using llvm::StringRef;

namespace kiln {

/// The first with opaque pointers only, and code object version 5 by default.
constexpr unsigned oldestVersion = 18;

static llvm::Expected<std::string> locate(const Context &context,
                                          StringRef name) {
  std::vector<std::string> places = {name.str()};
  if (!name.contains('/'))
    for (const std::string &folder : context.environment.programFolders())
      places.insert(places.end() - 1, joinPath(folder, name));
  for (const std::string &place : places)
    if (llvm::sys::fs::is_regular_file(place))
      return absolutePath(place);
  return fail("--llvm needs a clang, and '{0}' {1}; kiln doctor lists those "
              "that are installed",
              name,
              llvm::sys::fs::is_directory(name) ? "is a folder"
              : name.contains('/')              ? "does not exist"
                                                : "is not in PATH");
}

static llvm::Expected<std::string> ask(const Context &context,
                                       const Command &command) {
  KILN_ASSIGN(ProgramOutput ran, runProgram(command, {}, context.deadline()));
  if (!ran.failure.empty())
    return fail("--llvm needs a clang, and '{0}' {1}: {2}",
                llvm::join(command.arguments, " "), ran.failure,
                StringRef(ran.printed).trim().split('\n').first);
  return ran.printed;
}

/// The program that does the work, which a wrapper may hide, and the libraries
/// that the dynamic loader finds for it. Most of a clang is usually in those.
static llvm::Expected<std::vector<std::string>>
filesOf(const Context &context, const UsersLlvm &tool, StringRef jobs) {
  std::string real = jobs.split("\" \"-cc1\"").first.rsplit('"').second.str();
  std::vector<std::string> files = {tool.path, real};
  // A static program ignores the variable, and prints its version.
  Command trace{{real, "--version"}, tool.environment};
  trace.environment.emplace_back("LD_TRACE_LOADED_OBJECTS=1");
  KILN_ASSIGN(std::string libraries, ask(context, trace));
  for (StringRef line : llvm::split(libraries, '\n'))
    if (StringRef path = line.split(" => ").second; !path.empty())
      files.push_back(path.rsplit(" (0x").first.str());
  return files;
}

static llvm::Expected<JobResult> examine(const Context &context,
                                         FoundLlvm found) {
  UsersLlvm &tool = found.tool;
  KILN_ASSIGN(std::string jobs,
              ask(context,
                  {{tool.path, "-###", "-fsyntax-only", "-x", "c", "/dev/null"},
                   tool.environment}));
  StringRef version = StringRef(jobs).split("clang version ").second;
  found.version = version.take_until(llvm::isSpace);
  if (version.consumeInteger(10, tool.version))
    return fail("--llvm needs a clang, and {0} is none", tool.path);
  if (tool.version < oldestVersion)
    return fail("--llvm needs clang {0} or later, and {1} is {2}",
                oldestVersion, tool.path, found.version);
  KILN_ASSIGN(std::string targets,
              ask(context, {{tool.path, "--print-targets"}, tool.environment}));
  for (Vendor vendor : {Vendor::Amd, Vendor::Nvidia})
    if (StringRef(targets).contains(vendorTriple(vendor).split('-').first))
      found.vendors.push_back(vendor);

  JobResult result;
  if (!context.options.flag(Option::NoCache)) {
    KILN_ASSIGN(std::vector<std::string> files, filesOf(context, tool, jobs));
    for (std::string &file : files) {
      std::optional<Digest> digest = digestOfFile(context, file);
      if (!digest)
        return fail("cannot read {0}, a part of {1}", file, tool.path);
      found.identity += digest->hex();
      result.filesRead.push_back({std::move(file), FileRead::Content, *digest});
    }
  }
  result.made = Blob(wire::encode(found));
  return result;
}

llvm::Expected<FoundLlvm> findLlvm(const Context &context, StringRef name) {
  FoundLlvm found;
  KILN_ASSIGN(found.tool.path, locate(context, name));
  found.tool.environment =
      context.environment.select({"PATH", "LD_LIBRARY_PATH"});
  JobResult result = runCached(context, "--llvm" + wire::encode(found), [&] {
                       return examine(context, found);
                     }).result;
  for (const Diagnostic &diagnostic : result.diagnostics)
    if (diagnostic.severity == Severity::Error)
      return fail("{0}", diagnostic.message);
  return wire::decode<FoundLlvm>(result.as<Blob>()).value_or(found);
}

} // namespace kiln
