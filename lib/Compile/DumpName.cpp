#include "Compile/DumpName.h"

#include "Compile/AssemblyInput.h"
#include "JobRunner/Jobs.h"
#include "JobRunner/Toolchain.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using llvm::StringRef;
using llvm::sys::path::parent_path;

namespace kiln {

static std::string pathFor(const Context &context, const Unit &unit,
                           llvm::ArrayRef<std::string> defines,
                           const std::set<Digest> &files) {
  std::string authored =
      context.request.dumpIdentity.value_or(unit.source.content.bytes)
          .str()
          .str();
  for (const std::string &define : defines)
    authored += "\n-D" + define;
  for (const Digest &file : files)
    authored += "\n" + file.hex();
  return text("{0}-{1}/{2}", unit.module,
              Digest::of(authored).hex().substr(0, 8), unit.target.id());
}

/// Empty for a language that has none.
static std::string vendorRootOf(const Context &context, const Unit &unit) {
  Toolchain toolchain(context.options, context.environment);
  Format language = unit.source.content.format;
  if (language == Format::Hip)
    return toolchain.hipRoot().found;
  return language == Format::Cuda ? toolchain.cudaRoot().found : "";
}

/// Where the headers of the system, the vendor and the compiler lie.
static std::vector<std::string> installedFolders(const Context &context,
                                                 const Unit &unit) {
  std::vector<std::string> folders = {"/usr/include", "/usr/lib", "/usr/lib64"};
  if (std::string root = vendorRootOf(context, unit); !root.empty())
    folders.push_back(joinPath(root, "include"));
  // Only clang's own folder has these, and a whole toolchain may lie around it.
  for (const FileRead &file : unit.frontEndFiles) {
    auto [prefix, rest] = StringRef(file.path).rsplit("/lib/clang/");
    if (rest.contains("/include/__clang_") ||
        rest.contains("/include/opencl-c"))
      for (StringRef folder : {"lib/clang", "lib/gcc", "include/c++",
                               "x86_64-conda-linux-gnu/sysroot"})
        if (!llvm::is_contained(folders, joinPath(prefix, folder)))
          folders.push_back(joinPath(prefix, folder));
  }
  for (std::string &folder : folders)
    folder = realPath(folder);
  std::erase(folders, "");
  return folders;
}

/// Assembly learns what it includes only by being assembled.
static std::vector<FileRead> filesOfAssembly(const Context &context,
                                             const Unit &unit) {
  Job job{CompileTask{.target = unit.target.id(),
                      .first = Stage::Asm,
                      .last = Stage::Object},
          unit.code, unit.options};
  // The build proper reports what is wrong.
  BuiltUnit trial;
  if (!llvm::errorToBool(prepareAssembly(context, unit, unit.source, job.input,
                                         job.compile(), trial)) &&
      !job.compile().includeFolders.empty())
    llvm::append_range(trial.filesRead, runJob(context, job).result.filesRead);
  return trial.filesRead;
}

static std::set<Digest> usersFilesOf(const Context &context, const Unit &unit) {
  std::vector<std::string> installed = installedFolders(context, unit);
  std::string source =
      unit.source.isPlainFile ? realPath(unit.source.name) : "";
  std::set<Digest> digests;
  for (const FileRead &file : unit.code.format == Format::AmdAssembly
                                  ? filesOfAssembly(context, unit)
                                  : unit.frontEndFiles) {
    if (file.use == FileRead::Incidental)
      continue;
    std::string real = realPath(file.path);
    if (real != source && llvm::none_of(installed, [&](const auto &folder) {
          return real.starts_with(folder + "/");
        }))
      digests.insert(file.digest);
  }
  return digests;
}

static std::vector<std::string> definesOf(const Unit &unit) {
  Format format = unit.source.content.format;
  if (!isSource(format) && format != Format::AmdAssembly)
    return {};
  std::vector<std::string> defines = unit.options.list(Option::Define);
  bool isValue = false;
  for (StringRef word : unit.options.list(Option::ClangOption)) {
    if (isSource(format) &&
        (isValue || word.starts_with("-D") || word.starts_with("-U")))
      defines.push_back(word.str());
    isValue = word == "-D" || word == "-U";
  }
  return defines;
}

/// The first release took a header for the user's by how its path was spelled.
/// With a source in the current folder, it also counted the system's headers
/// from some point on, which depended on what came precompiled.
static std::vector<std::string> formerPathsOf(const Context &context,
                                              const Unit &unit) {
  if (!isSource(unit.source.content.format))
    return {pathFor(context, unit, {}, {})};
  std::string root = vendorRootOf(context, unit);
  std::vector<std::string> folders = unit.options.list(Option::Include);
  StringRef home = parent_path(unit.source.name);
  folders.emplace_back(home.empty() ? "." : home);
  std::set<Digest> counted;
  std::vector<Digest> others;
  for (const FileRead &file : unit.frontEndFiles) {
    StringRef path = file.path;
    if (file.use != FileRead::Header ||
        (!root.empty() && path.starts_with(joinPath(root, "include/"))) ||
        llvm::sys::fs::equivalent(path, unit.source.name))
      continue;
    if (!path.starts_with("/") || llvm::any_of(folders, [&](StringRef folder) {
          return path.starts_with(folder);
        }))
      counted.insert(file.digest);
    else
      others.push_back(file.digest);
  }
  const std::vector<std::string> &defines = unit.options.list(Option::Define);
  std::vector<std::string> paths = {pathFor(context, unit, defines, counted)};
  for (const Digest &header : llvm::reverse(others))
    if (counted.insert(header).second)
      paths.push_back(pathFor(context, unit, defines, counted));
  return paths;
}

void nameDump(const Context &context, const Replacements &replacements,
              Unit &unit) {
  if (!unit.options.has(Option::Dump) && !replacements.hasFolders())
    return;
  std::vector<std::string> defines = definesOf(unit);
  std::set<Digest> files = usersFilesOf(context, unit);
  std::string unlinked = pathFor(context, unit, defines, files);
  for (const SourceFile &link : unit.links)
    if (!StringRef(realPath(link.name)).contains("/clc/") && link.isPlainFile)
      files.insert(Digest::of(link.content.bytes.str()));
  unit.dumpPath = pathFor(context, unit, defines, files);
  if (replacements.hasEdits(unit.dumpPath))
    return;
  // An edit may call into a file that is linked only for its sake.
  if (unlinked != unit.dumpPath && replacements.hasEdits(unlinked)) {
    unit.dumpPath = unlinked;
    return;
  }
  if (!replacements.hasFolderFor(unit.module))
    return;
  for (const std::string &path : formerPathsOf(context, unit))
    if (replacements.hasEdits(path, /*onlyFormer=*/true)) {
      unit.dumpPath = path;
      unit.hasFormerName = true;
      return;
    }
}

} // namespace kiln
