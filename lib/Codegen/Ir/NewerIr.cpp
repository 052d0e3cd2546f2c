#include "Codegen/Ir/NewerIr.h"

#include "Binary/Amd/NewerTriples.h"
#include "Codegen/CodeGenerator.h"
#include "IrText/Respell.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/IR/Constants.h"

using llvm::StringRef;

namespace kiln {

/// The vendors' function attributes that LLVM 22 reads, or that earlier ones
/// did. One that ends in a hyphen stands for all that start so.
constexpr StringRef knownAttributes[] = {
    "amdgpu-32bit-address-high-bits", "amdgpu-agpr-alloc", "amdgpu-calls",
    "amdgpu-cluster-dims", "amdgpu-dx10-clamp",
    "amdgpu-dynamic-vgpr-block-size", "amdgpu-elide-module-lds",
    "amdgpu-expert-scheduling-mode", "amdgpu-flat-work-group-size",
    "amdgpu-gds-size", "amdgpu-git-ptr-high", "amdgpu-ieee",
    "amdgpu-implicitarg-num-bytes", "amdgpu-lds-size",
    "amdgpu-max-memory-cluster-dwords", "amdgpu-max-num-workgroups",
    "amdgpu-memory-bound", "amdgpu-num-sgpr", "amdgpu-num-vgpr",
    "amdgpu-promote-alloca-to-vector-", "amdgpu-sched-strategy",
    "amdgpu-sgpr-hazard-", "amdgpu-stack-objects", "amdgpu-unroll-threshold",
    "amdgpu-unsafe-fp-atomics", "amdgpu-wave-limiter",
    "amdgpu-wave-priority-threshold", "amdgpu-waves-per-eu",
    "nvvm.blocksareclusters", "nvvm.cluster_dim", "nvvm.maxclusterrank",
    "nvvm.maxnreg", "nvvm.maxntid", "nvvm.minctasm", "nvvm.reqntid",
    // These record that a function does not use something, so code that takes
    // no notice of one is still right.
    "amdgpu-no-",
    // Adopted below.
    "amdgpu-tg-split"};

constexpr StringRef knownSchedulers[] = {
    "max-occupancy", "max-ilp",          "max-memory-clause",
    "iterative-ilp", "iterative-minreg", "iterative-maxocc"};

namespace {
struct ModuleFlag {
  StringRef name;
  /// The feature that each value stands for. Strict bounds are the default.
  std::array<const char *, 3> features;
};
} // namespace

constexpr ModuleFlag moduleFlags[] = {
    {"amdgpu.xnack", {"-xnack", "+xnack"}},
    {"amdgpu.sramecc", {"-sramecc", "+sramecc"}},
    {"amdgpu.buffer.oob.mode", {"", "+relaxed-buffer-oob-mode", ""}},
    {"amdgpu.tbuffer.oob.mode", {"", "", ""}},
};

/// Nothing if the flag or its value is unknown.
static std::optional<StringRef>
featureFor(const llvm::Module::ModuleFlagEntry &flag) {
  auto *value = llvm::mdconst::dyn_extract_or_null<llvm::ConstantInt>(flag.Val);
  for (const auto &[name, features] : moduleFlags)
    if (name == flag.Key->getString() && value &&
        value->getValue().ult(features.size()) &&
        features[value->getZExtValue()])
      return features[value->getZExtValue()];
  return std::nullopt;
}

static llvm::SmallVector<llvm::Module::ModuleFlagEntry>
amdFlagsOf(const llvm::Module &module) {
  llvm::SmallVector<llvm::Module::ModuleFlagEntry> flags;
  module.getModuleFlagsMetadata(flags);
  llvm::erase_if(flags, [](const auto &flag) {
    return !flag.Key->getString().starts_with("amdgpu.");
  });
  return flags;
}

void adoptNewerConventions(llvm::Module &module) {
  std::optional<Target> chip;
  if (std::string triple = module.getTargetTriple().str();
      isNewerAmdTriple(triple)) {
    module.setTargetTriple(llvm::Triple(vendorTriple(Vendor::Amd)));
    chip = chipOfNewerTriple(triple);
  }
  std::vector<std::string> features;
  for (const auto &flag : amdFlagsOf(module))
    if (StringRef feature = featureFor(flag).value_or(""); !feature.empty())
      features.push_back(feature.str());

  for (llvm::Function &function : module) {
    if (function.isDeclaration())
      continue;
    if (chip && !function.hasFnAttribute("target-cpu"))
      function.addFnAttr("target-cpu", chip->chip());
    addFeatures(function, features);
    if (function.hasFnAttribute("amdgpu-tg-split"))
      addFeatures(function, {"+tgsplit"});
    // Text has been respelled, but bitcode has not.
    llvm::Attribute uniform =
        function.getFnAttribute("uniform-work-group-size");
    if (uniform.isValid() && uniform.getValueAsString().empty())
      function.addFnAttr(uniform.getKindAsString(), "true");
  }
}

static bool isNewerVersion(StringRef version) {
  unsigned major = 0;
  return !version.consumeInteger(10, major) && major > LLVM_VERSION_MAJOR;
}

bool isNewer(const Artifact &source) {
  StringRef bytes = source.bytes.str();
  if (source.format == Format::LlvmBitcode) {
    std::string producer =
        llvm::expectedToOptional(
            llvm::getBitcodeProducerString(llvm::MemoryBufferRef(bytes, "")))
            .value_or("");
    return isNewerVersion(StringRef(producer).split("LLVM").second);
  }
  // Text has no version.
  return isNewerVersion(bytes.split("clang version ").second) ||
         bytes.contains("target triple = \"amdgpu") ||
         irtext::respell(bytes, LLVM_VERSION_MAJOR);
}

/// Triton follows LLVM's main branch.
static bool mayBeNewer(const Artifact &source) {
  return isNewer(source) || source.bytes.str().contains("producer: \"triton\"");
}

/// Empty if LLVM 22 does what the attribute asks for.
static std::string describeIfUnknown(llvm::Attribute attribute) {
  StringRef name =
      attribute.isStringAttribute() ? attribute.getKindAsString() : "";
  if (!name.starts_with("amdgpu-") && !name.starts_with("nvvm."))
    return "";
  bool isKnown = llvm::any_of(knownAttributes, [&](StringRef known) {
    return known.ends_with("-") ? name.starts_with(known) : name == known;
  });
  if (name == "amdgpu-sched-strategy")
    isKnown = llvm::is_contained(knownSchedulers, attribute.getValueAsString());
  // This one is a request, in spite of its name.
  if (name == "amdgpu-no-fwd-progress")
    isKnown = false;
  return isKnown ? "" : attribute.getAsString();
}

llvm::Error checkUnderstood(Compilation &compilation, const Artifact &source,
                            StringRef label) {
  const llvm::Module &module = *compilation.module;
  std::vector<Diagnostic> &warnings = compilation.result.diagnostics;
  auto lacks = [](StringRef kind, StringRef name, std::string anchor) {
    return Diagnostic{.message = text("LLVM {0} has no {1} {2}",
                                      LLVM_VERSION_MAJOR, kind, name),
                      .anchors = {std::move(anchor)}};
  };
  auto refuse = [](Diagnostic diagnostic) {
    diagnostic.message += "; " + adviseUsersLlvm();
    return fail(std::move(diagnostic));
  };
  for (const auto &flag : amdFlagsOf(module))
    if (StringRef name = flag.Key->getString(); !featureFor(flag))
      return refuse(lacks("such module flag or value:", name, name.str()));
  for (const llvm::Function &function : module) {
    if (function.isIntrinsic() && !function.use_empty() &&
        function.getIntrinsicID() == llvm::Intrinsic::not_intrinsic)
      return refuse(lacks("intrinsic", function.getName(),
                          ("@" + function.getName()).str()));
    for (llvm::Attribute attribute : function.getAttributes().getFnAttrs()) {
      std::string unknown = describeIfUnknown(attribute);
      if (unknown.empty())
        continue;
      Diagnostic diagnostic = lacks("attribute", unknown, unknown);
      if (isNewer(source))
        return refuse(std::move(diagnostic));
      diagnostic.severity = Severity::Warning;
      diagnostic.file = label;
      diagnostic.message += ", so it has no effect";
      if (llvm::none_of(warnings, [&](const Diagnostic &known) {
            return known.message == diagnostic.message;
          }))
        warnings.push_back(std::move(diagnostic));
    }
  }
  return llvm::Error::success();
}

/// "v4f32", "p1" or "s_pair", and not "async" or "lds".
static bool mayBeMangledType(StringRef part) {
  return part.size() < 2 || llvm::any_of(part, llvm::isDigit) ||
         part.contains('_') || part == "isVoid" || part == "Metadata";
}

llvm::Error checkIntrinsicNames(const Artifact &source) {
  llvm::StringSet<> seen;
  for (StringRef rest :
       llvm::drop_begin(llvm::split(source.bytes.str(), "@llvm."))) {
    StringRef ending = rest.take_while([](char letter) {
      return llvm::isAlnum(letter) || letter == '.' || letter == '_';
    });
    if (!rest.substr(ending.size()).starts_with("(") ||
        !seen.insert(ending).second)
      continue;
    std::string name = "llvm." + ending.str();
    llvm::Intrinsic::ID id = llvm::Intrinsic::lookupIntrinsicID(name);
    if (id == llvm::Intrinsic::not_intrinsic ||
        mayBeMangledType(
            StringRef(name)
                .substr(llvm::Intrinsic::getBaseName(id).size() + 1)
                .split('.')
                .first) ||
        !isNewer(source))
      continue;
    return fail({.message = text("LLVM {0} has no intrinsic {1}; {2}",
                                 LLVM_VERSION_MAJOR, name, adviseUsersLlvm()),
                 .anchors = {"@" + name}});
  }
  return llvm::Error::success();
}

std::string adviseUsersLlvm() {
  return "--llvm CLANG compiles with a newer LLVM, and kiln doctor lists those "
         "that are installed";
}

/// LLVM says what it expected, and not what it found.
static StringRef wordAt(StringRef source, const Diagnostic &diagnostic) {
  if (diagnostic.line == 0 || diagnostic.column == 0)
    return "";
  StringRef line = lineNumbered(source, diagnostic.line);
  return irtext::Editor(line.substr(diagnostic.column - 1))[0];
}

llvm::Error blameNewerLlvm(llvm::Error error, const Artifact &source) {
  return llvm::handleErrors(std::move(error), [&](DiagnosticError &problem) {
    Diagnostic &diagnostic = problem.diagnostic;
    if (mayBeNewer(source)) {
      if (StringRef word = wordAt(source.bytes.str(), diagnostic);
          !word.empty())
        diagnostic.message += text(", at '{0}'", word);
      diagnostic.message +=
          text("; this looks like IR from a newer LLVM than kiln's {0}: {1}",
               LLVM_VERSION_MAJOR, adviseUsersLlvm());
    }
    return fail(std::move(diagnostic), problem.status);
  });
}

} // namespace kiln
