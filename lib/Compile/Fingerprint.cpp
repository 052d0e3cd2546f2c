#include "Compile/Fingerprint.h"

#include "FrontEnd/SourceFlags.h"
#include "JobRunner/FilesRead.h"
#include "JobRunner/Toolchain.h"
#include "JobRunner/UsersLlvm.h"
#include "Support/Text.h"
#include "Support/Wire.h"
#include "UserFiles/Inputs.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Config/llvm-config.h"

using llvm::StringRef;

namespace kiln {
namespace {

class Fingerprint {
public:
  explicit Fingerprint(const Context &context)
      : context(context), toolchain(context.options, context.environment) {}

  void addKiln();
  void addVariables();
  void addUsersLlvm();
  void addBackEnd(Format format, Vendor vendor);
  void addFrontEnd(Format language, llvm::ArrayRef<Vendor> vendors);

  llvm::json::Object tools;

private:
  void add(StringRef name, StringRef place,
           llvm::ArrayRef<std::optional<Digest>> digests);
  /// The tool is what `search` found, or `files` in that folder.
  void add(StringRef name, const Search &search,
           llvm::ArrayRef<StringRef> files = {});
  void addSetting(StringRef name, StringRef value);
  void addPtxas();

  const Context &context;
  Toolchain toolchain;
};

} // namespace

void Fingerprint::add(StringRef name, StringRef place,
                      llvm::ArrayRef<std::optional<Digest>> digests) {
  std::string id =
      llvm::any_of(digests, [](const auto &one) { return one.has_value(); })
          ? Digest::of(wire::encode(digests.vec())).hex()
          : "";
  tools[name.str()] = llvm::json::Object{
      {"id", id},
      {"shown", id.empty() ? "missing"
                           : text("{0} (hash {1})", validUtf8(place),
                                  id.substr(0, 12))}};
}

void Fingerprint::add(StringRef name, const Search &search,
                      llvm::ArrayRef<StringRef> files) {
  std::vector<std::optional<Digest>> digests;
  if (!search.found.empty() && files.empty())
    digests.push_back(digestOfFile(context, search.found));
  if (!search.found.empty())
    for (StringRef file : files)
      digests.push_back(digestOfFile(context, joinPath(search.found, file)));
  add(name, search.found, digests);
}

void Fingerprint::addSetting(StringRef name, StringRef value) {
  tools[name.str()] = llvm::json::Object{
      {"id", validUtf8(value)},
      {"shown", value.empty() ? "not set" : "'" + validUtf8(value) + "'"}};
}

void Fingerprint::addKiln() {
  add("kiln", ownPath() + " with LLVM " LLVM_VERSION_STRING,
      {context.resources.workerBuild, buildIdOf(ownPath())});
}

/// A request travels with its own options, but not with its session's.
void Fingerprint::addVariables() {
  for (const OptionInfo &info : optionTable())
    if ((info.traits & FromVariable) &&
        ((info.traits & ForWorker) || info.id == Option::Replace))
      addSetting(info.variable(),
                 llvm::join(context.options.list(info.id), ";"));
}

void Fingerprint::addUsersLlvm() {
  StringRef name = context.options.text(Option::Llvm);
  if (name.empty())
    return addSetting("--llvm", "");
  // Only with a cache are its files hashed.
  Context hashing = context;
  hashing.options.clear(Option::NoCache);
  std::optional<FoundLlvm> found =
      llvm::expectedToOptional(findLlvm(hashing, name));
  add("--llvm", found ? found->tool.path : "",
      {found ? std::optional(Digest::of(found->identity)) : std::nullopt});
}

void Fingerprint::addPtxas() {
  Search ptxas = toolchain.ptxas();
  if (ptxas.found != Toolchain::ptxCompilerLibrary())
    return add("ptxas", ptxas);
  // The library makes the same code as the program of its release.
  std::optional<Digest> program =
      digestOfFile(context, Toolchain::ptxasOfSameRelease());
  add("ptxas", ptxas.found, {program ? program : buildIdOf(ptxas.found)});
}

void Fingerprint::addBackEnd(Format format, Vendor vendor) {
  Stage first = infoOf(format).stage;
  bool linksLibraries =
      first < Stage::Asm && !context.options.flag(Option::NoDeviceLibs);
  if (linksLibraries && vendor == Vendor::Amd)
    add("AMD device libraries", toolchain.amdLibraries(), amdLibraryFiles);
  if (linksLibraries && vendor == Vendor::Nvidia)
    add("libdevice", toolchain.libdevice());
  if (first < Stage::Binary && vendor == Vendor::Nvidia)
    addPtxas();
}

void Fingerprint::addFrontEnd(Format language, llvm::ArrayRef<Vendor> vendors) {
  add("clang", toolchain.clang());
  for (StringRef name : {"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"})
    addSetting(name, context.environment.get(name));
  // These files carry their release's version.
  if (language == Format::Hip)
    add("HIP headers", toolchain.hipRoot(), {"include/hip/hip_version.h"});
  if (language == Format::Cuda)
    add("CUDA headers", toolchain.cudaRoot(), {"include/cuda_runtime_api.h"});
  if (language == Format::OpenCl && llvm::is_contained(vendors, Vendor::Nvidia))
    add("libclc", toolchain.libclc());
}

/// IR that names its own targets could be for either.
static std::vector<Vendor> vendorsOf(Format format,
                                     llvm::ArrayRef<Target> targets) {
  std::vector<Vendor> vendors;
  for (Vendor vendor : {Vendor::Amd, Vendor::Nvidia})
    if (infoOf(format).hasDeviceCode &&
        infoOf(format).vendor.value_or(vendor) == vendor &&
        (targets.empty() || llvm::any_of(targets, [&](const Target &target) {
           return target.vendor() == vendor;
         })))
      vendors.push_back(vendor);
  return vendors;
}

static llvm::json::Value languageName(Format format) {
  switch (format) {
  case Format::Hip:
    return "hip";
  case Format::Cuda:
    return "cuda";
  case Format::OpenCl:
    return "opencl";
  case Format::Cxx:
    return "c++";
  case Format::C:
    return "c";
  default:
    return nullptr;
  }
}

llvm::Error fingerprint(const Context &context, Result &result) {
  KILN_ASSIGN(std::vector<Target> targets,
              parseTargets(context.options.list(Option::Target)));
  Fingerprint taken(context);
  taken.addKiln();
  taken.addVariables();
  taken.addUsersLlvm();
  llvm::json::Array languages;
  for (const Input &input : context.request.inputs) {
    KILN_ASSIGN(SourceFile source,
                readInput(input, context.options.text(Option::Language)));
    Format format = languageOf(source, context.options, targets);
    languages.push_back(languageName(format));
    std::vector<Vendor> vendors = vendorsOf(format, targets);
    for (Vendor vendor : vendors)
      taken.addBackEnd(format, vendor);
    if (isSource(format) || infoOf(format).hasHostCode)
      taken.addFrontEnd(format, vendors);
  }
  llvm::json::Value json = llvm::json::Object{
      {"languages", std::move(languages)}, {"tools", std::move(taken.tools)}};
  result.artifacts.push_back({"toolchain", Blob(text("{0}", json))});
  return llvm::Error::success();
}

} // namespace kiln
