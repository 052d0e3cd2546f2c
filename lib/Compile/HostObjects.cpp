#include "Compile/HostObjects.h"

#include "Binary/Containers/HostAssembly.h"
#include "Compile/Plan.h"
#include "JobRunner/Jobs.h"
#include "Support/Demangle.h"
#include "Support/Text.h"
#include "Support/Wire.h"

namespace kiln {
namespace {

struct Pairing {
  const HostCode &host;
  /// Nothing if it has no device code.
  std::optional<HostInterface> interface;
  std::vector<Built> device;
  /// With `--rdc`, the first HIP source holds the bundle of all, whose hashes
  /// these are.
  std::vector<std::string> sharers;
  bool borrowsBundle = false;
};

} // namespace

static bool hasKernel(const Built &built, llvm::StringRef name) {
  return llvm::any_of(built.outcome.report.kernels, [&](const auto &kernel) {
    return kernel.launchName() == name;
  });
}

static std::string hashOf(const Built &built) {
  // An edit may have removed the mark.
  if (!built.unit.sourceHash.empty())
    return built.unit.sourceHash;
  const Artifact *code =
      built.product(built.unit.target.amd ? Stage::Binary : Stage::Asm);
  return code ? sourceHashOf(*code) : "";
}

/// Device code without a hash, such as hand-written assembly, goes with the
/// only host code that registers any, or the one that launches its kernels.
static llvm::Expected<Pairing *> findHost(std::vector<Pairing> &pairings,
                                          const Built &built) {
  std::string hash = hashOf(built);
  std::vector<Pairing *> candidates;
  std::vector<std::string> others;
  for (Pairing &pairing : pairings) {
    if (!pairing.interface ||
        pairing.interface->vendor != built.unit.target.vendor())
      continue;
    others.push_back(pairing.host.source.name);
    if (hash.empty() || pairing.interface->sourceHash == hash)
      candidates.push_back(&pairing);
  }
  if (candidates.size() > 1 && hash.empty())
    std::erase_if(candidates, [&](const Pairing *pairing) {
      return llvm::none_of(pairing->interface->kernels,
                           [&](auto &name) { return hasKernel(built, name); });
    });
  const std::string &file = built.unit.source.name;
  if (candidates.size() == 1)
    return candidates[0];
  // A source file without kernels or device variables registers nothing.
  if (candidates.empty() && !built.unit.sourceHash.empty() &&
      built.outcome.report.kernels.empty())
    return nullptr;
  if (candidates.size() > 1)
    return failIn(file,
                  "this device code fits both {0} and {1}; give each host "
                  "side once",
                  candidates[0]->host.source.name,
                  candidates[1]->host.source.name);
  if (others.empty())
    return failIn(file,
                  "no input is host code for this {0} device code; add the "
                  "source's assembly from --emit host-asm",
                  vendorName(built.unit.target.vendor()));
  return failIn(
      file,
      "this device code comes from another source than the host code in "
      "{0}; make both from the same file, with the same -D options",
      listWith("and", others));
}

static llvm::Error checkKernels(const Pairing &pairing,
                                const HostInterface &interface) {
  const std::string &host = pairing.host.source.name;
  if (pairing.device.empty())
    return failIn(host, "no input is device code for this host code; add the "
                        "source's assembly from --emit asm");
  for (const Built &built : pairing.device)
    for (const std::string &kernel : interface.kernels)
      if (!hasKernel(built, kernel))
        return failIn(built.unit.source.name,
                      "the host code in {0} launches '{1}' ({2}), but the code "
                      "for {3} lacks that kernel",
                      host, demangled(kernel), kernel, built.unit.target.id());
  return llvm::Error::success();
}

/// All HIP sources get all of AMD's code.
static void shareDeviceCode(std::vector<Pairing> &pairings,
                            llvm::ArrayRef<Built> device) {
  Pairing *holder = nullptr;
  for (Pairing &pairing : pairings) {
    if (!pairing.interface || pairing.interface->vendor != Vendor::Amd)
      continue;
    llvm::copy_if(device, std::back_inserter(pairing.device),
                  [](const Built &built) { return built.unit.target.amd; });
    pairing.borrowsBundle = holder != nullptr;
    holder = holder ? holder : &pairing;
    holder->sharers.push_back(pairing.interface->sourceHash);
  }
}

static llvm::Expected<std::vector<Pairing>> pair(const Contents &contents) {
  std::vector<Pairing> pairings;
  for (const HostCode &host : contents.plan.hosts) {
    Pairing &pairing = pairings.emplace_back(host);
    if (host.code.format == Format::HostAssembly)
      KILN_TRY(inFile(host.source.name, readHostInterface(host.code.bytes.str())
                                            .moveInto(pairing.interface)));
  }
  bool isRelocatable = contents.context.options.flag(Option::Rdc);
  if (isRelocatable)
    shareDeviceCode(pairings, contents.device);
  for (const Built &built : contents.device) {
    if (isRelocatable && built.unit.target.amd)
      continue;
    KILN_ASSIGN(Pairing * pairing, findHost(pairings, built));
    if (pairing)
      pairing->device.push_back(built);
  }
  for (const Pairing &pairing : pairings)
    if (pairing.interface)
      KILN_TRY(checkKernels(pairing, *pairing.interface));
  return pairings;
}

llvm::Error takeClangErrors(JobResult &ran, const SourceFile &about,
                            Result &result) {
  for (Diagnostic &diagnostic : ran.diagnostics)
    attribute(diagnostic, about);
  return result.addAllButErrors(std::move(ran.diagnostics));
}

static llvm::Expected<Blob>
assemble(const Contents &contents, const Clang &clang, const Pairing &pairing) {
  const Context &context = contents.context;
  llvm::StringRef code = pairing.host.code.bytes.str();
  Clang::Run run{.arguments = {"-c", "-x", "assembler",
                               "-fdebug-compilation-dir=.", "-", "-o", "-"},
                 .standardInput = pairing.host.code.bytes,
                 .aliases = {{"<stdin>", pairing.host.source.name}}};
  if (pairing.interface && !pairing.borrowsBundle) {
    KILN_ASSIGN(
        run.inputs.emplace_back(),
        bundleOf(pairing.device, context.options.flag(Option::Compress)));
    std::string whole =
        code.str() + bundleDefinition(*pairing.interface, Clang::inputPath(0));
    if (!pairing.sharers.empty())
      whole += sharedBundleDefinition(*pairing.interface, pairing.sharers);
    run.standardInput = Blob(std::move(whole));
  }
  auto work = [&]() -> llvm::Expected<JobResult> {
    KILN_ASSIGN(JobResult ran, clang.run(run));
    if (!ran.log.empty())
      ran.doNotCache("its messages name the input");
    return ran;
  };
  JobResult ran = runCached(context,
                            wire::encode(clang.identity(), run.arguments,
                                         run.standardInput, run.inputs),
                            work)
                      .result;
  KILN_TRY(takeClangErrors(ran, pairing.host.source, contents.result));
  return ran.as<Blob>();
}

llvm::Expected<std::vector<Blob>> buildHostObjects(const Contents &contents,
                                                   const Clang &clang) {
  KILN_ASSIGN(std::vector<Pairing> pairings, pair(contents));
  std::vector<Blob> objects;
  for (const Pairing &pairing : pairings) {
    objects.push_back(pairing.host.code.bytes);
    if (pairing.host.code.format == Format::HostAssembly) {
      KILN_ASSIGN(objects.back(), assemble(contents, clang, pairing));
    }
  }
  return objects;
}

} // namespace kiln
