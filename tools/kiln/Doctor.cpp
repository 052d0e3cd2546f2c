// `kiln doctor`.

#include "Commands.h"
#include "Console.h"

#include "JobRunner/Locations.h"
#include "JobRunner/Toolchain.h"
#include "JobRunner/UsersLlvm.h"
#include "Session/Session.h"
#include "Support/Text.h"
#include "Workers/Installation.h"

#include "llvm/Support/FileSystem.h"

namespace kiln {
namespace {

/// A compile that needs one tool; empty for a tool that is not tried.
struct Probe {
  llvm::StringRef target;
  llvm::StringRef emit;
  llvm::StringRef fileName;
  std::string source;
};

} // namespace

static std::string kernelCalling(llvm::StringRef convention,
                                 llvm::StringRef function) {
  return text("declare float @{1}(float)\n"
              "define {0} void @probe(ptr %out, float %x) {{\n"
              "  %y = call float @{1}(float %x)\n"
              "  store float %y, ptr %out\n"
              "  ret void\n}\n",
              convention, function);
}

/// Returns whether the tool works.
static bool check(Session &session, llvm::StringRef tool, const Search &search,
                  const Probe &probe) {
  std::string problem = search.found.empty() ? search.advice : "";
  if (!search.found.empty() && !probe.source.empty()) {
    Request request{"compile", {{probe.fileName.str(), Blob(probe.source)}}};
    request.options.set(Option::Target, probe.target.str());
    request.options.set(Option::Emit, probe.emit.str());
    request.options.set(Option::NoCache);
    for (const Diagnostic &diagnostic : session.run(request).report.diagnostics)
      if (diagnostic.severity == Severity::Error && problem.empty())
        problem = diagnostic.message;
  }
  llvm::StringRef state = problem.empty() ? "ok" : "faulty";
  if (probe.source.empty())
    state = "found";
  llvm::outs() << text("{0,-22}{1,-9}{2}\n", tool,
                       search.found.empty() ? "missing" : state,
                       printable(search.found));
  if (!problem.empty())
    llvm::outs() << "  " << printable(problem) << "\n";
  return problem.empty();
}

static void checkSourceTools(Session &session, const Toolchain &toolchain) {
  constexpr const char *kernel = "__global__ void probe() {}\n";
  bool hasClang =
      check(session, "clang", toolchain.clang(),
            {"gfx942", "ir", "probe.cl", "kernel void probe() {}\n"});
  auto ifClang = [&](const Probe &probe) { return hasClang ? probe : Probe(); };
  check(session, "HIP headers", toolchain.hipRoot(),
        ifClang({"gfx942", "ir", "probe.hip",
                 text("#include <hip/hip_runtime.h>\n{0}", kernel)}));
  check(session, "HIP runtime", toolchain.hipRuntime(), {});
  check(session, "CUDA headers", toolchain.cudaRoot(),
        ifClang({"sm_80", "ir", "probe.cu", kernel}));
  check(session, "CUDA runtime", toolchain.cudaRuntime(), {});
  check(session, "libclc", toolchain.libclc(), {});
}

/// Returns whether the clang that is chosen, if any, can be used.
static bool listClangs(const Session &session, const Options &options) {
  Request request;
  Resources resources;
  Context context{request, options, session.environment(), resources};
  context.options.set(Option::NoCache);
  std::vector<std::string> clangs = options.list(Option::Llvm);
  if (clangs.empty())
    clangs = Toolchain(options, session.environment()).allClangs();
  bool allWork = true;
  for (const std::string &clang : clangs) {
    llvm::Expected<FoundLlvm> found = findLlvm(context, clang);
    allWork &= static_cast<bool>(found);
    llvm::outs() << text("{0,-22}{1,-9}{2}", "for --llvm",
                         found ? "found" : "unfit",
                         printable(found ? found->tool.path : clang));
    if (!found) {
      llvm::outs() << "\n  " << printable(llvm::toString(found.takeError()))
                   << "\n";
      continue;
    }
    std::vector<std::string> vendors;
    for (Vendor vendor : found->vendors)
      vendors.push_back(vendorName(vendor).str());
    llvm::outs() << text(" ({0}, for {1})\n", printable(found->version),
                         vendors.empty() ? "no GPU" : listWith("and", vendors));
  }
  return allWork || !options.has(Option::Llvm);
}

int runDoctor(const Invocation &invocation) {
  Session session(invocation.options);
  llvm::Expected<Options> options = session.effectiveOptions({});
  if (!options)
    return printFailure(options.takeError(), false);
  Toolchain toolchain(*options, session.environment());
  auto calling = [](llvm::StringRef target, llvm::StringRef emit,
                    llvm::StringRef function) {
    return Probe{target, emit, "probe.ll",
                 kernelCalling(target.starts_with("gfx") ? "amdgpu_kernel"
                                                         : "ptx_kernel",
                               function)};
  };

  llvm::outs() << "kiln " KILN_VERSION " (LLVM " LLVM_VERSION_STRING ")\n";
  bool works = check(session, "compiler", {workerPath()},
                     calling("gfx942", "binary", "llvm.fabs.f32"));
  Search libraries = toolchain.amdLibraries();
  if (check(session, "AMD device libraries", libraries,
            calling("gfx942", "binary", "__ocml_exp_f32")) &&
      !llvm::sys::fs::exists(
          joinPath(libraries.found, "oclc_abi_version_600.bc")))
    llvm::outs()
        << "  these predate code object 6 and recent chips, where "
           "printf, malloc and more of ockl are refused; conda-forge's "
           "rocm-device-libs is newer\n";
  check(session, "libdevice", toolchain.libdevice(),
        calling("sm_80", "asm", "__nv_expf"));
  Search ptxas = toolchain.ptxas();
  check(session,
        ptxas.found == Toolchain::ptxCompilerLibrary() ? "ptxas (built in)"
                                                       : "ptxas",
        ptxas, calling("sm_80", "binary", "llvm.fabs.f32"));

  checkSourceTools(session, toolchain);
  works &= listClangs(session, *options);

  std::optional<DiskCache> cache =
      diskCacheFor(*options, session.environment());
  llvm::outs() << text("{0,-31}{1}\n", "cache",
                       cache ? printable(cache->folder)
                             : "in memory only; set HOME or KILN_CACHE_DIR");
  return works ? 0 : 1;
}

} // namespace kiln
