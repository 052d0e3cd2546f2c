#include "Binary/Containers/HostAssembly.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

using llvm::StringRef;

namespace kiln {

constexpr llvm::StringLiteral ptxMark = "// kiln source ";
constexpr llvm::StringLiteral unnamedLabel = ".L__unnamed_";

static StringRef runtimeName(Vendor vendor) {
  return vendor == Vendor::Amd ? "hip" : "cuda";
}

static std::string bundlePrefix(Vendor vendor) {
  return text("__{0}_fatbin_", runtimeName(vendor));
}

/// The operand of the first .quad of the runtime's wrapper, which points at the
/// bundle.
static StringRef bundlePointer(StringRef assembly, Vendor vendor) {
  return assembly.split(text("\n{0}wrapper:", bundlePrefix(vendor)))
      .second.split(".quad")
      .second.ltrim()
      .take_until(llvm::isSpace);
}

/// Each registration is passed a private string that holds the kernel's name.
static std::vector<std::string> registeredKernels(StringRef assembly,
                                                  Vendor vendor) {
  std::string registration = text("__{0}RegisterFunction", runtimeName(vendor));
  llvm::StringMap<StringRef> strings;
  std::vector<StringRef> registered;
  StringRef label;
  StringRef previous;
  for (StringRef line : llvm::split(assembly, '\n')) {
    line = line.trim();
    if (size_t at = line.find(unnamedLabel); at != StringRef::npos)
      label = line.substr(at + unnamedLabel.size()).take_while(llvm::isDigit);
    else if (line.starts_with(".asciz") && previous.starts_with(unnamedLabel))
      strings.try_emplace(label, line.split('"').second.rsplit('"').first);
    else if (line.contains(registration) && llvm::isAlpha(line[0]))
      registered.push_back(label);
    previous = line;
  }
  std::vector<std::string> kernels;
  for (StringRef name : registered)
    if (auto found = strings.find(name); found != strings.end())
      kernels.push_back(found->second.str());
  return kernels;
}

llvm::Expected<std::optional<HostInterface>>
readHostInterface(StringRef assembly) {
  for (Vendor vendor : {Vendor::Amd, Vendor::Nvidia}) {
    StringRef hash = bundlePointer(assembly, vendor);
    if (hash.empty())
      continue;
    if (!hash.consume_front(bundlePrefix(vendor)) || hash.empty() ||
        !llvm::all_of(hash, llvm::isHexDigit))
      return fail("this host assembly already embeds its device code; make one "
                  "that does not with --emit host-asm");
    return HostInterface{vendor, hash.str(),
                         registeredKernels(assembly, vendor)};
  }
  return std::nullopt;
}

std::string referToCudaFatbin(StringRef assembly, StringRef sourceHash) {
  std::string result = assembly.str();
  if (StringRef pointer = bundlePointer(assembly, Vendor::Nvidia);
      !pointer.empty())
    result.replace(pointer.data() - assembly.data(), pointer.size(),
                   bundlePrefix(Vendor::Nvidia) + sourceHash.str());
  return result;
}

std::string bundleDefinition(const HostInterface &host, StringRef bundlePath) {
  bool amd = host.vendor == Vendor::Amd;
  return text("\n\t.section .{0}_fatbin,\"a\",@progbits\n"
              "\t.balign {1}\n"
              "\t.type {2},@object\n"
              "{2}:\n"
              "\t.incbin \"{3}\"\n"
              "\t.size {2}, . - {2}\n",
              amd ? "hip" : "nv", amd ? 4096 : 8,
              bundlePrefix(host.vendor) + host.sourceHash, bundlePath);
}

std::string sharedBundleDefinition(const HostInterface &host,
                                   llvm::ArrayRef<std::string> sourceHashes) {
  constexpr StringRef handlePrefix = "__hip_gpubin_handle_";
  std::string assembly = text("\t.bss\n\t.balign 8\n{0}{1}:\n\t.zero 8\n",
                              handlePrefix, host.sourceHash);
  for (const std::string &hash : sourceHashes)
    for (const std::string &prefix :
         {bundlePrefix(Vendor::Amd), handlePrefix.str()}) {
      assembly += text("\t.globl {0}{1}\n\t.hidden {0}{1}\n", prefix, hash);
      if (hash != host.sourceHash)
        assembly +=
            text("\t.set {0}{1}, {0}{2}\n", prefix, hash, host.sourceHash);
    }
  return assembly;
}

std::string sourceHashOf(const Artifact &deviceCode) {
  std::string mark =
      deviceCode.format == Format::Ptx ? ptxMark.str() : hipSourceMark("");
  return deviceCode.bytes.str()
      .split(mark)
      .second.take_while(llvm::isHexDigit)
      .str();
}

std::string hipSourceMark(StringRef sourceHash) {
  return ("__hip_cuid_" + sourceHash).str();
}

std::string ptxSourceComment(StringRef sourceHash) {
  return (ptxMark + sourceHash).str();
}

} // namespace kiln
