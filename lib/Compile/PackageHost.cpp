// Host objects and programs: clang drives the system's linker.

#include "Binary/Amd/CodeObject.h"
#include "Compile/HostObjects.h"
#include "Compile/Plan.h"
#include "JobRunner/Toolchain.h"
#include "Support/FileTransaction.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/VersionTuple.h"

#include <cstdlib>

using llvm::StringRef;
using Words = std::vector<std::string>;

namespace kiln {

/// Linkers need files with names, so this works in a temporary folder.
static llvm::Expected<Blob> link(const Contents &contents, const Clang &clang,
                                 llvm::ArrayRef<Blob> objects,
                                 const Words &options) {
  StringRef parent = contents.context.environment.get("TMPDIR");
  llvm::ErrorOr<TemporaryFolder> temporary = TemporaryFolder::create(parent);
  if (!temporary)
    return cannotCreateFolderIn(parent, temporary.getError());
  const std::string &folder = temporary->path();

  std::string output = joinPath(folder, "output");
  Clang::Run run{{"--driver-mode=g++", "-Qunused-arguments", "-o", output}};
  for (auto [index, object, host] :
       llvm::enumerate(objects, contents.plan.hosts)) {
    // A program records the name of a shared library, so that stays in place.
    if (host.code.format == Format::HostBinary && host.source.isPlainFile) {
      run.arguments.push_back(absolutePath(host.source.name));
      continue;
    }
    std::string path = joinPath(folder, text("{0}.o", index));
    KILN_TRY(writeFile(path, object));
    run.arguments.push_back(path);
    run.aliases.emplace_back(path, host.source.name);
  }
  llvm::append_range(run.arguments, options);
  KILN_ASSIGN(JobResult ran, clang.run(run));
  contents.context.files.noteAllRead(ran.filesRead);
  // The linker's own words come before clang's "linker command failed".
  for (Diagnostic &diagnostic : ran.diagnostics)
    if (StringRef(diagnostic.message).starts_with("linker command failed")) {
      StringRef cause = StringRef(diagnostic.before).rtrim();
      diagnostic.message =
          text("cannot link: {0}", cause.empty() ? "the linker failed" : cause);
      diagnostic.before.clear();
    }
  KILN_TRY(takeClangErrors(ran, {}, contents.result));
  return mapFile(output);
}

llvm::Expected<Blob> packageHostObject(const Contents &contents) {
  KILN_ASSIGN(Clang clang, Clang::find(contents.context));
  KILN_ASSIGN(std::vector<Blob> objects, buildHostObjects(contents, clang));
  if (objects.size() == 1)
    return objects[0];
  return link(contents, clang, objects, {"-r", "-nostdlib", "-no-pie"});
}

/// The library's name carries its version, as in libamdhip64.so.5.2.21153.
static void warnIfRuntimeIsTooOld(const Contents &contents, StringRef library) {
  llvm::SmallString<256> real;
  llvm::VersionTuple version;
  if (llvm::sys::fs::real_path(library, real) ||
      version.tryParse(
          StringRef(real).rsplit(".so.").second.split('-').first) ||
      version >= llvm::VersionTuple(6, 3))
    return;
  if (version < llvm::VersionTuple(6, 2) &&
      contents.context.options.flag(Option::Compress) &&
      llvm::any_of(
          contents.device,
          [](const Built &built) { return built.unit.target.amd; }))
    contents.result.warn(
        text("{0} is HIP {1}, which cannot read compressed bundles; run the "
             "program with ROCm 6.2 or later, or leave out --compress",
             library, version.getAsString()));
  for (const Built &built : contents.device) {
    auto elf = llvm::expectedToOptional(
        Elf::read(built.product(Stage::Binary)->bytes.str()));
    if (built.unit.target.amd && elf && codeObjectVersion(*elf) >= 6)
      contents.result.warn(text(
          "{0} is HIP {1}, which cannot load code object version 6; run the "
          "program with ROCm 6.3 or later, or compile the source with "
          "--code-object-version 4",
          library, version.getAsString()));
  }
}

/// Without `isNeeded`, the linker takes the runtime only if it is used.
static llvm::Expected<Words> runtimeOptions(const Contents &contents,
                                            Vendor vendor, bool isNeeded) {
  Toolchain toolchain(contents.context.options, contents.context.environment);
  Search runtime =
      vendor == Vendor::Amd ? toolchain.hipRuntime() : toolchain.cudaRuntime();
  if (runtime.found.empty() && !isNeeded)
    return Words();
  if (runtime.found.empty())
    return fail("a program needs the {0} runtime, which was not found; {1}",
                vendor == Vendor::Amd ? "HIP" : "CUDA", runtime.advice);
  if (vendor == Vendor::Amd)
    warnIfRuntimeIsTooOld(contents, runtime.found);
  std::string folder = llvm::sys::path::parent_path(runtime.found).str();
  Words words = {"-L" + folder, runtime.found, "-ldl", "-lrt", "-lpthread"};
  if (!StringRef(folder).starts_with("/usr/lib/") &&
      (isNeeded || !runtime.found.ends_with(".a")))
    words.insert(words.end(), {"-Xlinker", "-rpath", "-Xlinker", folder});
  if (!isNeeded) {
    words.insert(words.begin(), "-Wl,--push-state,--as-needed");
    words.emplace_back("-Wl,--pop-state");
  }
  return words;
}

static bool needsRuntime(const HostCode &host, Vendor vendor) {
  StringRef code = host.code.bytes.str();
  if (vendor == Vendor::Amd)
    return code.contains("__hip_cuid_") || code.contains("__hipRegister");
  return host.source.content.format == Format::Cuda ||
         code.contains("__cudaRegister") || code.contains("callq\tcuda");
}

llvm::Expected<Blob> packageProgram(const Contents &contents) {
  const Options &options = contents.context.options;
  KILN_ASSIGN(Clang clang, Clang::find(contents.context));
  KILN_ASSIGN(std::vector<Blob> objects, buildHostObjects(contents, clang));
  Words words = options.list(Option::ClangOption);
  for (const std::string &folder : options.list(Option::LibraryPath))
    words.push_back("-L" + folder);
  for (const std::string &library : options.list(Option::Library))
    words.push_back("-l" + library);
  for (Vendor vendor : {Vendor::Amd, Vendor::Nvidia}) {
    bool isNeeded =
        llvm::any_of(contents.plan.hosts, [&](const HostCode &host) {
          return needsRuntime(host, vendor);
        });
    // Only the linker sees what is in a library that is given by name.
    if (!isNeeded && !options.has(Option::Library))
      continue;
    KILN_ASSIGN(Words runtime, runtimeOptions(contents, vendor, isNeeded));
    llvm::append_range(words, runtime);
  }
  return link(contents, clang, objects, words);
}

} // namespace kiln
