#include "MLIR/TargetAttributes.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/TargetParser/Triple.h"

using namespace mlir;

namespace kiln {
namespace {

struct FlagMeaning {
  Vendor vendor;
  StringLiteral flag;
  Option option;
  StringLiteral value;
};

// Upstream lets `wave64` win over `no_wave64`, so it comes later.
constexpr FlagMeaning flagMeanings[] = {
    {Vendor::Amd, "no_wave64", Option::WaveSize, "32"},
    {Vendor::Amd, "wave64", Option::WaveSize, "64"},
    // These only choose among the versions of the device libraries' functions.
    {Vendor::Amd, "fast", Option::Daz, "1"},
    {Vendor::Amd, "fast", Option::FiniteOnly, "1"},
    {Vendor::Amd, "fast", Option::UnsafeMath, "1"},
    {Vendor::Amd, "fast", Option::UnsafeSqrt, "1"},
    {Vendor::Amd, "daz", Option::Daz, "1"},
    {Vendor::Amd, "finite_only", Option::FiniteOnly, "1"},
    {Vendor::Amd, "unsafe_math", Option::UnsafeMath, "1"},
    {Vendor::Amd, "unsafe_sqrt", Option::UnsafeSqrt, "1"},
    {Vendor::Nvidia, "ftz", Option::Ftz, "1"},
};

} // namespace

static void readFlags(DictionaryAttr flags, TargetSettings &settings,
                      std::vector<std::string> &warnings) {
  NamedAttrList unread(flags);
  Vendor vendor = settings.target.vendor();
  for (const FlagMeaning &meaning : flagMeanings)
    if (meaning.vendor == vendor && flags && flags.contains(meaning.flag)) {
      settings.options.set(meaning.option, meaning.value.str());
      unread.erase(meaning.flag);
    }
  if (vendor == Vendor::Nvidia && unread.erase("fast"))
    warnings.emplace_back("as upstream, the target flag 'fast' has no effect "
                          "on NVIDIA's code; --fast-math has");
  if (vendor == Vendor::Nvidia)
    if (Attribute words = unread.erase("ptxas-cmd-options"))
      words.walk([&](StringAttr word) {
        settings.options.append(Option::PtxasOption, word.str());
      });
  for (StringRef name :
       {"collect-compiler-diagnostics", "compiler-diagnostics"})
    settings.wantsLog |= unread.erase(name) != nullptr;
  for (NamedAttribute flag : unread)
    warnings.push_back(
        text("the target flag '{0}' is unknown and has no effect",
             flag.getName().getValue()));
}

/// Features that kiln has options for become those, so that an explicit option
/// can win.
static llvm::Error readFeatures(StringRef features, TargetSettings &settings) {
  Options &options = settings.options;
  settings.target.adoptFeatures(features);
  SmallVector<StringRef> others;
  for (StringRef feature : llvm::split(features, ',')) {
    feature = feature.trim();
    StringRef waveSize = options.text(Option::WaveSize);
    if (feature.consume_front("+wavefrontsize")) {
      if (!waveSize.empty() && waveSize != feature)
        return fail("the target asks for both wave{0} and wave{1}", waveSize,
                    feature);
      KILN_TRY(options.parse("wave-size", feature));
    } else if (feature.consume_front("+ptx")) {
      KILN_TRY(options.parse("ptx-version", feature));
    } else if (!feature.empty() && feature.substr(1) != "xnack" &&
               feature.substr(1) != "sramecc" &&
               !feature.starts_with("-wavefrontsize")) {
      others.push_back(feature);
    }
  }
  if (!others.empty())
    options.set(Option::Features, llvm::join(others, ","));
  return llvm::Error::success();
}

static llvm::Error readLinks(ArrayAttr links, TargetSettings &settings) {
  for (Attribute link : links ? links.getValue() : ArrayRef<Attribute>()) {
    if (auto path = dyn_cast<StringAttr>(link)) {
      settings.options.append(Option::Link, path.str());
      continue;
    }
    auto resource = dyn_cast<DenseResourceElementsAttr>(link);
    if (!resource || resource.getData().empty())
      return fail("a target can link only files and resources");
    StringRef bytes(resource.getData().data(), resource.getData().size());
    settings.links.push_back(
        {bytes.starts_with("BC") ? Format::LlvmBitcode : Format::LlvmText,
         Blob(bytes.str())});
  }
  return llvm::Error::success();
}

/// `instead` takes the place of the attribute's chip.
template <typename TargetAttr>
static llvm::Expected<TargetSettings>
readAttribute(TargetAttr attribute, Vendor vendor, const Target *instead,
              std::vector<std::string> &warnings) {
  TargetSettings settings{.attribute = attribute};
  KILN_ASSIGN(settings.target,
              instead ? *instead : Target::parse(attribute.getChip()));
  if (settings.target.vendor() != vendor ||
      llvm::Triple(attribute.getTriple()).getArch() !=
          llvm::Triple(vendorTriple(vendor)).getArch())
    return fail("#{0}.target cannot have the chip {1} with the triple {2}",
                attribute.getDialect().getNamespace(), attribute.getChip(),
                attribute.getTriple());
  settings.options.set(Option::OptLevel, std::to_string(attribute.getO()));
  readFlags(attribute.getFlags(), settings, warnings);
  KILN_TRY(readFeatures(attribute.getFeatures(), settings));
  KILN_TRY(readLinks(attribute.getLink(), settings));
  return settings;
}

/// Drops what the attribute chose for its own chip and `target` cannot have.
static void adaptToChip(Options &options, const Target &target) {
  auto waveSize = options.integer(Option::WaveSize);
  if (target.amd && waveSize && !target.amd->hasWaveSize(*waveSize))
    options.clear(Option::WaveSize);
  if (target.amd && target.amd->isGeneric())
    options.clear(Option::CodeObjectVersion);
  if (target.nvidia &&
      options.integer(Option::PtxVersion) < target.firstPtxVersion())
    options.clear(Option::PtxVersion);
}

static llvm::Expected<TargetSettings>
readTarget(Attribute attribute, const Target *instead,
           std::vector<std::string> &warnings) {
  if (auto nvvm = dyn_cast<NVVM::NVVMTargetAttr>(attribute))
    return readAttribute(nvvm, Vendor::Nvidia, instead, warnings);
  auto rocdl = dyn_cast<ROCDL::ROCDLTargetAttr>(attribute);
  if (!rocdl)
    return fail("kiln compiles only for #rocdl.target and #nvvm.target");
  KILN_ASSIGN(TargetSettings settings,
              readAttribute(rocdl, Vendor::Amd, instead, warnings));
  // The attribute's verifier allows "400", "500" and "600".
  settings.options.set(Option::CodeObjectVersion,
                       rocdl.getAbi().take_front().str());
  return settings;
}

/// The attribute's chip, if it is for `vendor`.
static std::optional<StringRef> chipOf(Attribute attribute, Vendor vendor) {
  if (auto rocdl = dyn_cast<ROCDL::ROCDLTargetAttr>(attribute);
      rocdl && vendor == Vendor::Amd)
    return rocdl.getChip();
  if (auto nvvm = dyn_cast<NVVM::NVVMTargetAttr>(attribute);
      nvvm && vendor == Vendor::Nvidia)
    return nvvm.getChip();
  return std::nullopt;
}

static llvm::Expected<TargetSettings>
settingsFor(const Target &target, ArrayRef<Attribute> attributes,
            std::vector<std::string> &warnings) {
  Attribute sameVendor;
  for (Attribute attribute : attributes) {
    std::optional<StringRef> chip = chipOf(attribute, target.vendor());
    if (chip && chip->split(':').first.equals_insensitive(target.chip()))
      return readTarget(attribute, &target, warnings);
    if (chip && !sameVendor)
      sameVendor = attribute;
  }
  if (!sameVendor)
    return TargetSettings{target};
  KILN_ASSIGN(TargetSettings settings,
              readTarget(sameVendor, &target, warnings));
  adaptToChip(settings.options, target);
  return settings;
}

llvm::Expected<std::vector<TargetSettings>>
targetsOf(gpu::GPUModuleOp module, ArrayRef<Target> requested,
          std::vector<std::string> &warnings) {
  ArrayRef<Attribute> attributes;
  if (ArrayAttr list = module.getTargetsAttr())
    attributes = list.getValue();
  std::vector<TargetSettings> all;
  for (const Target &target : requested) {
    KILN_ASSIGN(all.emplace_back(), settingsFor(target, attributes, warnings));
  }
  for (Attribute attribute :
       requested.empty() ? attributes : ArrayRef<Attribute>()) {
    KILN_ASSIGN(all.emplace_back(), readTarget(attribute, nullptr, warnings));
  }
  for (auto [index, settings] : llvm::enumerate(all))
    settings.index = index;
  return all;
}

Attribute attributeFor(const TargetSettings &settings, MLIRContext *context) {
  const Target &target = settings.target;
  if (settings.attribute) {
    std::vector<std::string> ignored;
    auto own = llvm::expectedToOptional(
        readTarget(settings.attribute, nullptr, ignored));
    if (own && own->target == target)
      return settings.attribute;
  }
  std::vector<std::string> features = target.llvmFeatures();
  const Options &options = settings.options;
  if (options.has(Option::Features))
    features.push_back(options.text(Option::Features).str());
  int level = static_cast<int>(options.optLevel());
  StringRef triple = vendorTriple(target.vendor());
  context->getOrLoadDialect(target.amd ? "rocdl" : "nvvm");
  if (target.nvidia) {
    auto own = dyn_cast_or_null<NVVM::NVVMTargetAttr>(settings.attribute);
    return NVVM::NVVMTargetAttr::get(
        context, level, triple, target.chip(), llvm::join(features, ","),
        own ? own.getFlags() : nullptr, own ? own.getLink() : nullptr);
  }
  auto own = dyn_cast_or_null<ROCDL::ROCDLTargetAttr>(settings.attribute);
  return ROCDL::ROCDLTargetAttr::get(
      context, level, triple, target.chip(), llvm::join(features, ","),
      text("{0}00", options.integer(Option::CodeObjectVersion).value_or(6)),
      own ? own.getFlags() : nullptr, own ? own.getLink() : nullptr);
}

} // namespace kiln
