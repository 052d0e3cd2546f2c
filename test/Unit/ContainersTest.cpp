#include "Binary/Containers/Containers.h"
#include "Binary/Containers/Fit.h"
#include "Binary/Containers/Iree.h"
#include "Binary/Containers/Packages.h"
#include "Binary/Functions.h"
#include "Binary/Image.h"
#include "Binary/Nvidia/Ptx.h"
#include "Session/Session.h"

#include <gtest/gtest.h>
#include <random>
#include <sys/mman.h>

using namespace kiln;
using llvm::StringRef;

static Target target(StringRef id) { return llvm::cantFail(Target::parse(id)); }

/// Holds magic numbers, which a reader must not stop at.
static std::string randomPayload(std::mt19937 &random) {
  const StringRef pieces[] = {"CCOB", "__CLANG_OFFLOAD_BUNDLE__", offloadMagic,
                              "\x50\xED\x55\xBA", StringRef("\0\0\0", 3)};
  // A fatbin's header repeats a byte of its cubin's ELF identification.
  std::string payload(llvm::ELF::EI_NIDENT, 'c');
  for (size_t count = random() % 300; count > 0; --count)
    if (random() % 8 == 0)
      payload += pieces[random() % std::size(pieces)];
    else
      payload += static_cast<char>(random());
  // Fatbins pad to eight bytes, and do not say by how much.
  payload.resize(llvm::alignTo(payload.size() + 1, 8), 'x');
  return payload;
}

static std::vector<PackedImage> randomImages(std::mt19937 &random,
                                             Vendor vendor) {
  std::vector<Target> targets = allTargets();
  llvm::erase_if(targets, [&](auto &one) { return one.vendor() != vendor; });
  std::vector<PackedImage> images(1 + (random() % 5));
  for (PackedImage &image : images) {
    image.target = targets[random() % targets.size()];
    image.target.adoptFeatures(random() % 2 ? "+xnack" : "-sramecc");
    image.code = {vendor == Vendor::Amd ? Format::CodeObject : Format::Cubin,
                  Blob(randomPayload(random))};
  }
  return images;
}

static void expectImages(const std::string &file,
                         llvm::ArrayRef<PackedImage> written, bool hasTargets) {
  FoundImages found = llvm::cantFail(findImages(Blob(file)));
  EXPECT_TRUE(found.problems.empty());
  ASSERT_EQ(found.images.size(), written.size());
  for (auto [number, image, original] :
       llvm::enumerate(found.images, written)) {
    StringRef code = original.code.bytes.str();
    EXPECT_EQ(image.number, number);
    EXPECT_EQ(image.size, code.size());
    EXPECT_EQ(llvm::cantFail(image.load()).bytes.str(), code);
    EXPECT_TRUE(!hasTargets || image.target == original.target);
    EXPECT_TRUE(image.compression() != Compression::None ||
                StringRef(file).substr(image.fileOffset, image.size) == code);
  }
}

TEST(Containers, WhatIsWrittenIsReadBack) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    std::string file;
    std::vector<PackedImage> written;
    for (size_t count = 1 + (random() % 4); count > 0; --count) {
      size_t kind = random() % 3;
      bool compress = random() % 2;
      auto images =
          randomImages(random, kind == 1 ? Vendor::Nvidia : Vendor::Amd);
      std::string package = kind == 0   ? writeBundle(images, compress)
                            : kind == 1 ? writeFatbin(images, compress)
                                        : writeOffloadBinaries(images);
      EXPECT_TRUE(kind == 2 ||
                  llvm::cantFail(binaryAt(package.data())) == package);
      file += package + std::string(random() % 2 ? random() % 100 : 0, '\0');
      llvm::append_range(written, images);
    }
    expectImages(file, written, /*hasTargets=*/true);
  }
}

TEST(Containers, IreeExecutablesAreReadBack) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    std::vector<PackedImage> images = randomImages(random, Vendor::Amd);
    std::vector<IreeModule> modules;
    modules.reserve(images.size());
    for (const PackedImage &image : images)
      modules.push_back({image.code.bytes, {{"kernel"}}});
    expectImages(writeIreeExecutable("HIP1", modules), images, false);
    expectImages(writeIreeExecutable("CDA1", modules), images, false);
    expectImages(writeIreeRocm(modules[0]), images[0], false);
  }
}

TEST(Fit, FollowsTheVendorsRules) {
  using enum Format;
  const std::tuple<StringRef, Format, StringRef, StringRef> cases[] = {
      {"gfx90a", CodeObject, "gfx90a:xnack+", ""},
      {"gfx90a:xnack-", CodeObject, "gfx90a", ""},
      {"gfx90a:xnack-", CodeObject, "gfx90a:xnack+", "xnack off"},
      {"gfx90a:sramecc+", CodeObject, "gfx90a:sramecc-:xnack+", "sramecc on"},
      {"gfx90a", CodeObject, "gfx942", "another chip"},
      {"gfx9-generic", CodeObject, "gfx906", ""},
      {"gfx9-generic", CodeObject, "gfx908", "another chip"},
      {"gfx9-4-generic:xnack+", CodeObject, "gfx950:xnack-", "xnack on"},
      {"gfx11-generic", CodeObject, "gfx1151", ""},
      {"gfx12-generic", CodeObject, "gfx1250", "another chip"},
      {"gfx1100", CodeObject, "gfx11-generic", "another chip"},
      {"gfx942", CodeObject, "sm_90", "another chip"},
      {"sm_80", Cubin, "sm_89", ""},
      {"sm_86", Cubin, "sm_80", "newer"},
      {"sm_80", Cubin, "sm_90", "major version"},
      {"sm_80", Ptx, "sm_120", ""},
      {"sm_90a", Cubin, "sm_90", ""},
      {"sm_90a", Ptx, "sm_100", "that very chip"},
      {"sm_100f", Cubin, "sm_103", ""},
      {"sm_100f", Ptx, "sm_120", "family"}};
  for (auto [code, format, device, reason] : cases) {
    std::string found = whyUnfit(target(code), format, target(device));
    EXPECT_TRUE(reason.empty() ? found.empty()
                               : StringRef(found).contains(reason))
        << code.str() << " on " << device.str() << ": " << found;
  }
}

namespace {

/// Holds bytes just before a page that cannot be read, so that reading past
/// their end crashes.
class Fence {
public:
  Fence() {
    start = static_cast<char *>(::mmap(nullptr, 2 * room, PROT_NONE,
                                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    ::mprotect(start, room, PROT_READ | PROT_WRITE);
  }
  Fence(const Fence &) = delete;
  Fence &operator=(const Fence &) = delete;
  ~Fence() { ::munmap(start, 2 * room); }

  Blob hold(StringRef bytes) {
    char *first = start + room - bytes.size();
    llvm::copy(bytes, first);
    return {nullptr, {first, bytes.size()}};
  }

private:
  static constexpr size_t room = 1 << 20;
  char *start;
};

struct Findings {
  size_t kernels = 0;
  std::string errors;
};

} // namespace

static llvm::Error readKernels(const FoundImage &found, Findings &findings) {
  KILN_ASSIGN(Artifact image, found.load());
  if (image.format == Format::Ptx) {
    findings.kernels += ptxSignatures(image.bytes.str()).size();
  } else {
    KILN_ASSIGN(Image read, readImage(image));
    findings.kernels += reportKernels(read, {}).size();
  }
  return fingerprintFunctions(image).takeError();
}

static Findings readEverything(const Blob &file) {
  llvm::Expected<FoundImages> found = findImages(file);
  if (!found)
    return {0, llvm::toString(found.takeError())};
  Findings findings;
  for (const Diagnostic &problem : found->problems)
    findings.errors += problem.message;
  for (const FoundImage &image : found->images)
    if (llvm::Error error = readKernels(image, findings))
      findings.errors += (image.place.container ? image.describe() : "") +
                         llvm::toString(std::move(error));
  return findings;
}

/// Nothing if a tool is missing.
static std::optional<std::string> build(StringRef chip, StringRef emit,
                                        bool compress = false) {
  bool amd = chip.starts_with("gfx");
  std::string ir =
      text(R"(target triple = "{0}"
    define {1}_kernel void @fill(ptr addrspace(1) %p, i32 %x) #0 {{
      store i32 %x, ptr addrspace(1) %p
      ret void
    }
    attributes #0 = {{ "amdgpu-flat-work-group-size"="64,64" })",
           vendorTriple(target(chip).vendor()), amd ? "amdgpu" : "ptx");
  Request request{.action = "compile", .inputs = {{"fill.ll", Blob(ir)}}};
  request.options.set(Option::Target, chip.str());
  request.options.set(Option::Emit, emit.str());
  request.options.set(Option::NoCache);
  if (compress)
    request.options.set(Option::Compress);
  Result result = Session().run(request);
  if (result.artifacts.empty())
    return std::nullopt;
  return result.artifacts[0].bytes.str().str();
}

static void sweep(const std::string &file) {
  Fence fence;
  Findings whole = readEverything(fence.hold(file));
  ASSERT_EQ(whole.errors, "");
  ASSERT_GT(whole.kernels, 0U);
  // A cut is reported with an offset, unless it takes nothing that is read.
  for (size_t size = 1; size < file.size(); size += size < 256 ? 1 : 5) {
    Findings cut = readEverything(fence.hold(StringRef(file).take_front(size)));
    EXPECT_TRUE(cut.errors.empty() ? cut.kernels == whole.kernels
                                   : StringRef(cut.errors).contains("offset"))
        << "cut at " << size << ": " << cut.errors;
  }
  // NOLINTNEXTLINE(bugprone-random-generator-seed): failures have to repeat.
  std::mt19937 random(1);
  const uint64_t extremes[] = {0,     1,         0x7FFFFFFF, 0xFFFFFFFF,
                               ~0ULL, ~0ULL - 7, 1ULL << 63};
  size_t noticed = 0;
  for (size_t round = 0; round < 3000; ++round) {
    std::string damaged = file;
    // Most of a bundle is padding, where damage would test nothing.
    size_t at = random() % file.size();
    while (file[at] == 0 && random() % 64 != 0)
      at = random() % file.size();
    uint64_t value =
        round % 2 ? random() : extremes[random() % std::size(extremes)];
    std::memcpy(&damaged[at], &value,
                std::min<size_t>(1 << (random() % 4), file.size() - at));
    noticed += readEverything(fence.hold(damaged)).errors.empty() ? 0 : 1;
  }
  EXPECT_GT(noticed, 100U);
}

TEST(Damage, AmdFilesAreReadSafely) {
  for (StringRef emit : {"object", "binary", "bundle", "offload"}) {
    SCOPED_TRACE(emit.str());
    sweep(build("gfx90a", emit).value_or(""));
  }
  sweep(build("gfx1100", "bundle", /*compress=*/true).value_or(""));
  IreeModule module{Blob(build("gfx942", "binary").value_or("")), {{"fill"}}};
  sweep(writeIreeRocm(module));
  sweep(writeIreeExecutable("HIP1", module));
}

TEST(Damage, NvidiaFilesAreReadSafely) {
  std::optional<std::string> cubin = build("sm_90", "binary");
  if (!cubin && !std::getenv("CI"))
    GTEST_SKIP() << "ptxas is missing";
  sweep(cubin.value_or(""));
  sweep(build("sm_80", "bundle").value_or(""));
  sweep(build("sm_100", "bundle", /*compress=*/true).value_or(""));
}
