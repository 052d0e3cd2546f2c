#include "JobRunner/Toolchain.h"

#include "Support/Files.h"
#include "Workers/Installation.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using llvm::StringRef;
using Paths = std::vector<std::string>;

namespace kiln {

static bool exists(const std::string &path) {
  return llvm::sys::fs::exists(path);
}

/// Each of `relative` under each of `roots`.
static Paths under(const Paths &roots, llvm::ArrayRef<StringRef> relative) {
  Paths paths;
  for (const std::string &root : roots)
    for (StringRef path : relative)
      if (!root.empty())
        paths.push_back(joinPath(root, path));
  return paths;
}

static Search firstOf(const Paths &candidates, StringRef howToGet,
                      llvm::function_ref<bool(const std::string &)> fits) {
  Paths places;
  for (const std::string &place : candidates)
    if (!llvm::is_contained(places, place))
      places.push_back(place);
  auto found = llvm::find_if(places, fits);
  if (found == places.end())
    return {"", text("searched {0}; {1}", llvm::join(places, ", "), howToGet)};
  return {absolutePath(*found),
          text("searched {0}; {1}",
               llvm::join(places.begin(), std::next(found), ", "), howToGet)};
}

/// What scripts/setup fetched, for a kiln that runs from its build folder.
static std::string fetched(StringRef name) {
  return exists(helperPath("deps")) ? helperPath(("deps/" + name).str()) : "";
}

/// Where NVIDIA's wheels for CUDA 13 and 12 unpack, if they are beside kiln's.
static Paths cudaWheelRoots() {
  return under({pythonPackagesFolder()}, {"nvidia/cu13", "nvidia/cuda_nvcc"});
}

Paths Toolchain::rocmRoots() const {
  if (options.has(Option::RocmPath))
    return options.list(Option::RocmPath);
  return {environment.get("ROCM_PATH").str(), "/opt/rocm",
          environment.get("CONDA_PREFIX").str(), fetched("rocm")};
}

Search Toolchain::amdLibraries() const {
  Paths places = under(rocmRoots(), {"amdgcn/bitcode", "lib/amdgcn/bitcode",
                                     "lib/llvm/amdgcn/bitcode"});
  if (options.has(Option::DeviceLibs))
    places = options.list(Option::DeviceLibs);
  else if (!options.has(Option::RocmPath))
    places.insert(places.end(), {helperPath("device-libs"),
                                 "/usr/lib/x86_64-linux-gnu/amdgcn/bitcode"});
  return firstOf(places,
                 "install a current ROCm or conda-forge's rocm-device-libs, or "
                 "name the libraries' folder with --device-libs",
                 [](const std::string &folder) {
                   return exists(joinPath(folder, "ocml.bc")) ||
                          exists(joinPath(folder, "ockl.bc"));
                 });
}

Paths Toolchain::chosenCudaRoots() const {
  if (options.has(Option::CudaPath))
    return options.list(Option::CudaPath);
  return {environment.get("CUDA_PATH").str(),
          environment.get("CUDA_HOME").str(),
          environment.get("CUDA_ROOT").str()};
}

Paths Toolchain::cudaRoots() const {
  Paths roots = chosenCudaRoots();
  if (options.has(Option::CudaPath))
    return roots;
  llvm::append_range(roots, cudaWheelRoots());
  roots.insert(roots.end(),
               {"/usr/local/cuda", environment.get("CONDA_PREFIX").str(),
                fetched("cuda"), "/usr/lib/cuda"});
  return roots;
}

Search Toolchain::libdevice() const {
  Paths places = under(options.list(Option::DeviceLibs), {"libdevice.10.bc"});
  llvm::append_range(places,
                     under(cudaRoots(), {"nvvm/libdevice/libdevice.10.bc"}));
  return firstOf(
      places,
      "install the CUDA toolkit, or NVIDIA's wheel nvidia-nvvm beside "
      "kiln's, or name their folder with --cuda-path",
      exists);
}

std::string Toolchain::ptxCompilerLibrary() {
  return helperPath("nvptxcompiler.so");
}

std::string Toolchain::ptxasOfSameRelease() {
  return helperPath("ptxas-of-same-release");
}

Search Toolchain::ptxas() const {
  Paths places = under(chosenCudaRoots(), {"bin/ptxas"});
  if (options.has(Option::Ptxas)) {
    places = options.list(Option::Ptxas);
  } else if (!options.has(Option::CudaPath)) {
    llvm::append_range(places, under(cudaWheelRoots(), {"bin/ptxas"}));
    places.push_back(ptxCompilerLibrary());
    llvm::append_range(places, under(environment.programFolders(), {"ptxas"}));
    llvm::append_range(places, under(cudaRoots(), {"bin/ptxas"}));
  }
  Search result =
      firstOf(places,
              "install the CUDA toolkit, or NVIDIA's wheel nvidia-cuda-nvcc "
              "beside kiln's, or name the program with --ptxas",
              exists);
  // The library gives the same code as that program, and sooner.
  if (!options.has(Option::Ptxas) && !options.has(Option::CudaPath) &&
      llvm::sys::fs::equivalent(result.found, ptxasOfSameRelease()))
    result.found = ptxCompilerLibrary();
  return result;
}

Search Toolchain::clang() const {
  // The IR of a later clang may be unreadable, so that of kiln's LLVM is first.
  std::string versioned = text("clang-{0}", LLVM_VERSION_MAJOR);
  Paths places = under(environment.programFolders(), {versioned});
  places.push_back(text("/usr/lib/llvm-{0}/bin/clang", LLVM_VERSION_MAJOR));
  llvm::append_range(places, under(rocmRoots(), {"llvm/bin/clang"}));
  llvm::append_range(places, under(environment.programFolders(), {"clang"}));
  return firstOf(
      options.has(Option::Clang) ? options.list(Option::Clang) : places,
      text("install {0}, or name the program with --clang", versioned), exists);
}

Paths Toolchain::allClangs() const {
  Paths folders = environment.programFolders();
  llvm::append_range(folders,
                     under(rocmRoots(), {"llvm/bin", "lib/llvm/bin", "bin"}));
  llvm::append_range(folders, under({fetched("clang-23")}, {"bin"}));
  for (const std::string &name : listFolder("/usr/lib"))
    if (name.starts_with("llvm-"))
      folders.push_back("/usr/lib/" + name + "/bin");
  Paths clangs;
  for (const std::string &folder : folders)
    for (const std::string &name : listFolder(folder)) {
      std::string path = joinPath(folder, name);
      if ((name == "clang" ||
           StringRef(name).rtrim("0123456789") == "clang-") &&
          exists(path) && llvm::none_of(clangs, [&](const std::string &known) {
            return llvm::sys::fs::equivalent(known, path);
          }))
        clangs.push_back(path);
    }
  return clangs;
}

static Search searchRoots(Paths roots, StringRef file, StringRef howToGet) {
  std::erase(roots, "");
  return firstOf(roots, howToGet, [&](const std::string &root) {
    return exists(joinPath(root, file));
  });
}

Search Toolchain::hipRoot() const {
  Paths roots = rocmRoots();
  if (!options.has(Option::RocmPath))
    roots.emplace_back("/usr");
  return searchRoots(roots, "include/hip/hip_runtime.h",
                     "install ROCm or Debian's libamdhip64-dev, or name ROCm's "
                     "folder with --rocm-path");
}

Search Toolchain::cudaRoot() const {
  // Other packages bring some of the headers' wheels along, such as the
  // runtime's alone. Those must not hide a whole toolkit.
  Paths roots = cudaRoots();
  for (const std::string &wheels : cudaWheelRoots())
    if (!llvm::all_of(
            under({wheels}, {"bin/ptxas", "include/crt", "include/cccl",
                             "include/curand_mtgp32_kernel.h"}),
            exists) &&
        !options.has(Option::CudaPath))
      std::erase(roots, wheels);
  return searchRoots(roots, "include/cuda_runtime.h",
                     "install the CUDA toolkit, and name its folder with "
                     "--cuda-path");
}

/// A runtime has to be the one that goes with the headers.
static Search searchRuntime(const Search &root,
                            llvm::ArrayRef<StringRef> files) {
  if (root.found.empty())
    return root;
  return firstOf(
      under(under({root.found}, {"lib", "lib64", "lib/x86_64-linux-gnu"}),
            files),
      "install the runtime that goes with the headers in " + root.found,
      exists);
}

Search Toolchain::hipRuntime() const {
  return searchRuntime(hipRoot(), {"libamdhip64.so"});
}

Search Toolchain::cudaRuntime() const {
  return searchRuntime(cudaRoot(), {"libcudart_static.a", "libcudart.so"});
}

Search Toolchain::libclc() const {
  Paths folders = options.list(Option::DeviceLibs);
  folders.insert(folders.end(), {"/usr/lib/clc", "/usr/share/clc"});
  return firstOf(
      under(folders, {"nvptx64--nvidiacl.bc"}),
      text("install libclc-{0}, or name its folder with --device-libs",
           LLVM_VERSION_MAJOR),
      exists);
}

Tools Toolchain::toolsFor(const Job &job, Vendor vendor) const {
  const CompileTask &task = job.compile();
  Tools tools;
  if (task.first < Stage::Asm && task.last > Stage::Ir &&
      !job.options.flag(Option::NoDeviceLibs)) {
    Search libraries = vendor == Vendor::Amd ? amdLibraries() : libdevice();
    tools.deviceLibraries = std::move(libraries.found);
    tools.deviceLibraryAdvice = std::move(libraries.advice);
  }
  if (vendor == Vendor::Nvidia && task.first < Stage::Binary) {
    Search assembler = ptxas();
    tools.ptxasIsLibrary = assembler.found == ptxCompilerLibrary();
    tools.ptxas = std::move(assembler.found);
    tools.ptxasAdvice = std::move(assembler.advice);
  }
  return tools;
}

} // namespace kiln
