#include "FrontEnd/SourceFlags.h"

#include "Binary/Detect.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using llvm::StringRef;
using Words = std::vector<std::string>;

namespace kiln {

static void add(Words &words, std::initializer_list<std::string> more) {
  words.insert(words.end(), more);
}

/// clang 22 knows no 'f' targets. The `ir` stage puts the suffix back.
static std::string nameForClang(Target target) {
  if (target.suffix == 'f')
    target.suffix = 0;
  return target.id();
}

llvm::Expected<HipHeaders> HipHeaders::find(const Toolchain &toolchain) {
  Search root = toolchain.hipRoot();
  if (root.found.empty())
    return fail("HIP's headers were not found; {0}", root.advice);
  KILN_ASSIGN(Blob header,
              readFile(joinPath(root.found, "include/hip/hip_version.h")));
  auto number = [&](StringRef part) {
    unsigned value = 0;
    findDirective(header.str(), ("#define HIP_VERSION_" + part).str())
        .value_or("")
        .getAsInteger(10, value);
    return value;
  };
  return HipHeaders{root.found, number("MAJOR"), number("MINOR")};
}

Words HipHeaders::flags() const {
  Words words = {"--rocm-path=" + root,
                 text("--hip-version={0}.{1}.0", major, minor)};
  // clang puts ROCm's headers after /usr/include, which may have other ones.
  if (root != "/usr")
    add(words, {"-isystem", joinPath(root, "include")});
  return words;
}

Words HipHeaders::defines(unsigned waveSize) const {
  Words words;
  if (major < 7)
    add(words, {text("-D__AMDGCN_WAVEFRONT_SIZE={0}", waveSize),
                text("-D__AMDGCN_WAVEFRONT_SIZE__={0}", waveSize)});
  if (major < 6)
    add(words, {"-D__llvm_amdgcn_rcp_f16=__builtin_amdgcn_rcph",
                "-D__llvm_amdgcn_rcp_2f16(v)=(_Float16_2{1, 1} / "
                "static_cast<_Float16_2>(v))"});
  return words;
}

static llvm::Expected<SourceFlags> hipFlags(const Context &context,
                                            const Target *target) {
  const Options &options = context.options;
  KILN_ASSIGN(HipHeaders headers,
              HipHeaders::find(Toolchain(options, context.environment)));
  Words words = {"-x", "hip",
                 "--offload-arch=" + (target ? target->id() : "gfx906")};
  llvm::append_range(words, headers.flags());
  if (target)
    add(words, {"--no-gpu-bundle-output"});
  if (options.flag(Option::Rdc))
    add(words, {"-fgpu-rdc"});
  llvm::append_range(
      words,
      headers.defines(target ? options.integer(Option::WaveSize)
                                   .value_or(target->amd->family.waveSize)
                             : 64));
  return SourceFlags{words, headers.root};
}

static llvm::Expected<SourceFlags> cudaFlags(const Context &context,
                                             const Target *target) {
  Search root = Toolchain(context.options, context.environment).cudaRoot();
  if (root.found.empty())
    return fail("CUDA's headers were not found; {0}", root.advice);
  Words words = {
      "-x", "cuda", "--cuda-path=" + root.found, "-isystem",
      joinPath(root.found, "include/cccl"),
      // clang would look here only after /usr/local/include.
      "-isystem", joinPath(root.found, "include"), "-Wno-unknown-cuda-version",
      "--offload-arch=" + (target ? nameForClang(*target) : "sm_75")};
  if (target && target->suffix == 'f')
    add(words,
        {text("-D__CUDA_ARCH_FAMILY_SPECIFIC__={0}0", target->nvidia->sm)});
  // clang stops at PTX 8.8, and aborts on a chip that needs more.
  if (target && target->firstPtxVersion() > 88)
    add(words, {text("--cuda-feature=+ptx{0}", target->firstPtxVersion())});
  // Without libdevice, clang assumes the launch functions of CUDA 9.1.
  if (target)
    add(words, {"-Xclang", "-target-sdk-version=11.0"});
  // CUDA's headers offer clusters only to nvcc, or to those who say so.
  add(words, {"-D_CG_CLUSTER_INTRINSICS_AVAILABLE"});
  // Thrust and CUB put this list into their kernels' names, which have to be
  // the same in separate compiles for the host and each target.
  add(words, {"-Xclang", "-U__CUDA_ARCH_LIST__"});
  // Without a fatbin, clang leaves out the code that registers one.
  if (!target)
    add(words, {"-Xclang", "-fcuda-include-gpubinary", "-Xclang", "/dev/null"});
  return SourceFlags{words, root.found};
}

static llvm::Expected<SourceFlags>
languageFlags(const Context &context, Format language, const Target *target) {
  if (language == Format::Hip)
    return hipFlags(context, target);
  if (language == Format::Cuda)
    return cudaFlags(context, target);
  if (language == Format::OpenCl)
    return SourceFlags{
        {"-x", "cl", ("--target=" + vendorTriple(target->vendor())).str(),
         (target->amd ? "-mcpu=" : "-march=") + nameForClang(*target),
         "-Wno-unknown-cuda-version"}};
  return SourceFlags{{"-x", language == Format::C ? "c" : "c++"}};
}

static void addDeviceFlags(Words &words, const Options &options,
                           const Target &target) {
  // kiln's own stages link the libraries and optimise.
  add(words, {"-Xclang", "-disable-llvm-passes"});
  if (options.flag(Option::FastMath))
    add(words, {"-ffast-math"});
  if (options.has(Option::FpContract))
    add(words, {("-ffp-contract=" + options.text(Option::FpContract)).str()});
  if (!target.amd)
    return;
  if (options.integer(Option::WaveSize) == 64U)
    add(words, {"-mwavefrontsize64"});
  if (auto version = options.integer(Option::CodeObjectVersion))
    add(words, {text("-mcode-object-version={0}", *version)});
}

llvm::Expected<SourceFlags> sourceFlags(const Context &context, Format language,
                                        const Target *target) {
  const Options &options = context.options;
  KILN_ASSIGN(SourceFlags flags, languageFlags(context, language, target));
  Words &words = flags.common;
  if (language == Format::Hip || language == Format::Cuda)
    add(words, {target ? "--cuda-device-only" : "--cuda-host-only"});
  if (language != Format::Cxx && language != Format::C)
    add(words, {"-nogpulib"});
  add(words, {text("-O{0}", options.optLevel()), "-fdebug-compilation-dir=."});
  if (target)
    addDeviceFlags(words, options, *target);
  else
    add(words, {"-fPIC"}); // It may go into a shared library.
  if (options.flag(Option::Debug))
    add(words, {"-gline-tables-only"});
  if (options.has(Option::Std) && language != Format::C)
    add(words, {("-std=" + options.text(Option::Std)).str()});
  for (const std::string &folder : options.list(Option::Include))
    add(words, {"-I", folder});
  llvm::append_range(words, options.list(Option::ClangOption));
  return flags;
}

std::optional<Include> parseInclude(StringRef line) {
  line = line.ltrim();
  if (!line.consume_front("#"))
    return std::nullopt;
  line = line.ltrim();
  if (!line.consume_front("include"))
    return std::nullopt;
  line = line.ltrim();
  bool quoted = line.starts_with("\"");
  size_t end = line.find(quoted ? '"' : '>', 1);
  if ((!quoted && !line.starts_with("<")) || end == StringRef::npos)
    return std::nullopt;
  return Include{line.slice(1, end), quoted};
}

std::optional<std::string> findOwnHeader(const Include &include, StringRef from,
                                         const Options &options) {
  Words folders = options.list(Option::Include);
  if (include.quoted)
    folders.insert(folders.begin(), llvm::sys::path::parent_path(from).str());
  if (include.name.starts_with("/"))
    folders = {""};
  for (const std::string &folder : folders)
    if (std::string path = joinPath(folder, include.name);
        llvm::sys::fs::is_regular_file(path))
      return path;
  return std::nullopt;
}

/// The runtime that `source`, or a header of the user's, includes first.
static std::optional<Format> includedRuntime(const SourceFile &source,
                                             const Options &options) {
  constexpr size_t headerLimit = 200;
  Words files = {source.name};
  for (size_t next = 0; next < std::min(files.size(), headerLimit); ++next) {
    Blob content =
        next == 0
            ? source.content.bytes
            : llvm::expectedToOptional(readFile(files[next])).value_or(Blob());
    for (StringRef line : llvm::split(content.str(), '\n')) {
      std::optional<Include> include = parseInclude(line);
      if (!include)
        continue;
      if (include->name.starts_with("hip/hip_runtime"))
        return Format::Hip;
      if (include->name.starts_with("cuda_runtime"))
        return Format::Cuda;
      if (auto header = findOwnHeader(*include, files[next], options);
          header && !llvm::is_contained(files, *header))
        files.push_back(*header);
    }
  }
  return std::nullopt;
}

Format languageOf(const SourceFile &source, const Options &options,
                  llvm::ArrayRef<Target> targets) {
  Format format = source.content.format;
  if (options.has(Option::Language) ||
      (format != Format::Cxx && format != Format::Cuda))
    return format;
  bool hasKernels = source.content.bytes.str().contains("__global__");
  bool allAmd =
      !targets.empty() &&
      llvm::all_of(targets, [](const Target &one) { return one.amd; });
  std::optional<Format> runtime = includedRuntime(source, options);
  // A portable file includes either runtime, under a condition.
  if (format == Format::Cuda)
    return runtime == Format::Hip && (allAmd || targets.empty()) ? Format::Hip
                                                                 : format;
  if (runtime)
    return *runtime;
  if (hasKernels && !targets.empty())
    return allAmd ? Format::Hip : Format::Cuda;
  return format;
}

} // namespace kiln
