#include "Target/Target.h"

#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/BinaryFormat/ELF.h"

using llvm::StringRef;

namespace kiln {

StringRef vendorName(Vendor vendor) {
  return vendor == Vendor::Amd ? "AMD" : "NVIDIA";
}

StringRef vendorTriple(Vendor vendor) {
  return vendor == Vendor::Amd ? "amdgcn-amd-amdhsa" : "nvptx64-nvidia-cuda";
}

std::vector<Target> allTargets() {
  std::vector<Target> targets;
  for (const AmdChip &chip : amdChips())
    targets.push_back({.amd = &chip});
  for (const NvidiaChip &chip : nvidiaChips())
    for (char suffix : {'\0', 'a', 'f'})
      if (Target target{.nvidia = &chip, .suffix = suffix};
          target.firstPtxVersion())
        targets.push_back(target);
  return targets;
}

static llvm::Error unknownChip(StringRef chip) {
  std::vector<std::string> all;
  std::vector<std::string> sameVendor;
  for (const Target &target : allTargets()) {
    all.push_back(target.chip());
    if (chip.starts_with(target.amd ? "g" : "s"))
      sameVendor.push_back(target.chip());
  }
  std::string suggestion = nearest(chip, all);
  return fail(
      "unknown target '{0}'; {1}{2}", printable(chip),
      suggestion.empty() ? "" : text("did you mean '{0}'? ", suggestion),
      sameVendor.empty() ? "'kiln targets' lists the choices"
                         : "choose from " + llvm::join(sameVendor, ", "));
}

static llvm::Error setFeature(Target &target, StringRef feature, StringRef id) {
  bool hasXnack = target.amd && target.amd->hasXnack();
  bool hasSramEcc = target.amd && target.amd->hasSramEcc();
  std::vector<std::string> choices;
  if (hasSramEcc)
    choices = {"sramecc+", "sramecc-"};
  if (hasXnack)
    choices.insert(choices.end(), {"xnack+", "xnack-"});
  if (!llvm::is_contained(choices, feature))
    return fail("invalid target '{0}': {1} takes {2}, not '{3}'", printable(id),
                target.chip(),
                choices.empty() ? "no features" : listWith("or", choices),
                printable(feature));
  std::optional<bool> &setting =
      feature.starts_with("xnack") ? target.xnack : target.sramEcc;
  if (setting)
    return fail("invalid target '{0}': {1} is given twice", printable(id),
                feature.drop_back());
  setting = feature.ends_with("+");
  return llvm::Error::success();
}

llvm::Expected<Target> Target::parse(StringRef id) {
  std::string lowered = id.trim().lower();
  llvm::SmallVector<StringRef> parts;
  StringRef(lowered).split(parts, ':');
  for (Target &target : allTargets()) {
    if (target.amd ? target.amd->name != parts[0] : target.chip() != parts[0])
      continue;
    for (StringRef feature : llvm::drop_begin(parts))
      KILN_TRY(setFeature(target, feature, id));
    return target;
  }
  return unknownChip(parts[0]);
}

llvm::Expected<std::vector<Target>>
parseTargets(llvm::ArrayRef<std::string> lists) {
  std::vector<Target> targets;
  for (StringRef list : lists)
    for (StringRef id : llvm::split(list, ',')) {
      KILN_ASSIGN(Target target, Target::parse(id));
      if (!llvm::is_contained(targets, target))
        targets.push_back(target);
    }
  return targets;
}

llvm::Expected<Target> Target::fromElfFlags(unsigned flags) {
  using namespace llvm::ELF;
  const AmdChip *chip = llvm::find_if(amdChips(), [&](const AmdChip &chip) {
    return chip.elfMachine == (flags & EF_AMDGPU_MACH);
  });
  if (chip == amdChips().end())
    return fail("the code is for an AMD chip that kiln does not know (ELF "
                "machine {0:x})",
                flags & EF_AMDGPU_MACH);
  Target target{.amd = chip};
  unsigned xnack = flags & EF_AMDGPU_FEATURE_XNACK_V4;
  unsigned sramEcc = flags & EF_AMDGPU_FEATURE_SRAMECC_V4;
  if (chip->hasXnack() && xnack >= EF_AMDGPU_FEATURE_XNACK_OFF_V4)
    target.xnack = xnack == EF_AMDGPU_FEATURE_XNACK_ON_V4;
  if (chip->hasSramEcc() && sramEcc >= EF_AMDGPU_FEATURE_SRAMECC_OFF_V4)
    target.sramEcc = sramEcc == EF_AMDGPU_FEATURE_SRAMECC_ON_V4;
  return target;
}

std::string Target::chip() const {
  if (amd)
    return amd->name.str();
  std::string name = "sm_" + std::to_string(nvidia->sm);
  return suffix ? name + suffix : name;
}

std::string Target::id() const {
  std::string id = chip();
  for (StringRef feature : llvmFeatures())
    id += text(":{0}{1}", feature.drop_front(), feature.front());
  return id;
}

std::vector<std::string> Target::llvmFeatures() const {
  std::vector<std::string> features;
  if (sramEcc)
    features.emplace_back(*sramEcc ? "+sramecc" : "-sramecc");
  if (xnack)
    features.emplace_back(*xnack ? "+xnack" : "-xnack");
  return features;
}

void Target::adoptFeatures(StringRef features) {
  if (!amd)
    return;
  Target given = *this;
  for (StringRef feature : llvm::split(features, ',')) {
    feature = feature.trim();
    if (!given.xnack && feature.substr(1) == "xnack" && amd->hasXnack())
      xnack = feature.starts_with("+");
    if (!given.sramEcc && feature.substr(1) == "sramecc" && amd->hasSramEcc())
      sramEcc = feature.starts_with("+");
  }
}

unsigned Target::firstPtxVersion() const {
  if (suffix == 0)
    return nvidia->firstPtx;
  return suffix == 'a' ? nvidia->firstPtxWithA : nvidia->firstPtxWithF;
}

} // namespace kiln
