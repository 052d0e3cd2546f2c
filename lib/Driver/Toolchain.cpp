#include "Driver/Toolchain.h"

#include "Driver/Installation.h"
#include "Support/Files.h"

#include "llvm/ADT/StringExtras.h"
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

static Search search(const Paths &places, StringRef howToGet,
                     llvm::function_ref<bool(const std::string &)> fits) {
  auto found = llvm::find_if(places, fits);
  if (found == places.end())
    return {"", text("searched {0}; {1}", llvm::join(places, ", "), howToGet)};
  return {absolutePath(*found),
          text("searched {0}; {1}",
               llvm::join(places.begin(), std::next(found), ", "), howToGet)};
}

Paths Toolchain::rocmRoots() const {
  if (options.has(Option::RocmPath))
    return options.list(Option::RocmPath);
  return {environment.get("ROCM_PATH").str(), "/opt/rocm",
          environment.get("CONDA_PREFIX").str(), helperPath("deps/rocm")};
}

Search Toolchain::amdLibraries() const {
  Paths places = under(rocmRoots(), {"amdgcn/bitcode", "lib/amdgcn/bitcode",
                                     "lib/llvm/amdgcn/bitcode"});
  if (options.has(Option::DeviceLibs))
    places = options.list(Option::DeviceLibs);
  else if (!options.has(Option::RocmPath))
    places.emplace_back("/usr/lib/x86_64-linux-gnu/amdgcn/bitcode");
  return search(places,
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
  if (!options.has(Option::CudaPath))
    roots.insert(roots.end(),
                 {"/usr/local/cuda", environment.get("CONDA_PREFIX").str(),
                  helperPath("deps/cuda"), "/usr/lib/cuda"});
  return roots;
}

Search Toolchain::libdevice() const {
  Paths places = under(options.list(Option::DeviceLibs), {"libdevice.10.bc"});
  llvm::append_range(places,
                     under(cudaRoots(), {"nvvm/libdevice/libdevice.10.bc"}));
  return search(places,
                "install the CUDA toolkit or NVIDIA's wheel nvidia-nvvm, and "
                "name its folder with --cuda-path",
                exists);
}

std::string Toolchain::ptxCompilerLibrary() {
  return helperPath("nvptxcompiler.so");
}

Search Toolchain::ptxas() const {
  Paths places = under(chosenCudaRoots(), {"bin/ptxas"});
  if (options.has(Option::Ptxas)) {
    places = options.list(Option::Ptxas);
  } else if (!options.has(Option::CudaPath)) {
    places.push_back(ptxCompilerLibrary());
    llvm::append_range(places, under(environment.programFolders(), {"ptxas"}));
    llvm::append_range(places, under(cudaRoots(), {"bin/ptxas"}));
  }
  Search result =
      search(places,
             "install the CUDA toolkit or NVIDIA's wheel nvidia-cuda-nvcc, "
             "and name the program with --ptxas",
             exists);
  // The library gives the same code as that program, and sooner.
  if (!options.has(Option::Ptxas) && !options.has(Option::CudaPath) &&
      llvm::sys::fs::equivalent(result.found,
                                helperPath("ptxas-of-same-release")))
    result.found = ptxCompilerLibrary();
  return result;
}

Tools Toolchain::toolsFor(const Job &job, Vendor vendor) const {
  Tools tools;
  if (job.first < Stage::Asm && job.last > Stage::Ir &&
      !job.options.flag(Option::NoDeviceLibs)) {
    Search libraries = vendor == Vendor::Amd ? amdLibraries() : libdevice();
    tools.deviceLibraries = std::move(libraries.found);
    tools.deviceLibraryAdvice = std::move(libraries.advice);
  }
  if (vendor == Vendor::Nvidia && job.first < Stage::Binary) {
    Search assembler = ptxas();
    tools.ptxasIsLibrary = assembler.found == ptxCompilerLibrary();
    tools.ptxas = std::move(assembler.found);
    tools.ptxasAdvice = std::move(assembler.advice);
  }
  return tools;
}

} // namespace kiln
