#include "Codegen/NewerIr.h"

#include "Binary/NewerTriples.h"

#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Config/llvm-config.h"

using llvm::StringRef;

namespace kiln {

void adoptNewerTriple(llvm::Module &module) {
  std::string triple = module.getTargetTriple().str();
  if (!isNewerAmdTriple(triple))
    return;
  module.setTargetTriple(llvm::Triple(vendorTriple(Vendor::Amd)));
  if (std::optional<Target> chip = chipOfNewerTriple(triple))
    for (llvm::Function &function : module)
      if (!function.isDeclaration() && !function.hasFnAttribute("target-cpu"))
        function.addFnAttr("target-cpu", chip->chip());
}

static bool isNewerVersion(StringRef version) {
  unsigned major = 0;
  return !version.consumeInteger(10, major) && major > LLVM_VERSION_MAJOR;
}

static bool looksNewer(const Artifact &source) {
  StringRef bytes = source.bytes.str();
  if (source.format == Format::LlvmBitcode) {
    std::string producer =
        llvm::expectedToOptional(
            llvm::getBitcodeProducerString(llvm::MemoryBufferRef(bytes, "")))
            .value_or("");
    return isNewerVersion(StringRef(producer).split("LLVM").second);
  }
  // Text has no version. Triton follows LLVM's main branch.
  return isNewerVersion(bytes.split("clang version ").second) ||
         llvm::any_of(
             std::initializer_list<StringRef>{"target triple = \"amdgpu",
                                              "producer: \"triton\"",
                                              "denormal_fpenv(", " f0x"},
             [&](StringRef sign) { return bytes.contains(sign); });
}

llvm::Error checkNewerIntrinsics(const llvm::Module &module,
                                 const Artifact &source) {
  for (const llvm::Function &function : module)
    if (function.isIntrinsic() && !function.use_empty() &&
        function.getIntrinsicID() == llvm::Intrinsic::not_intrinsic &&
        looksNewer(source))
      return fail({.message = text("unknown intrinsic {0}", function.getName()),
                   .anchors = {("@" + function.getName()).str()}});
  return llvm::Error::success();
}

llvm::Error blameNewerLlvm(llvm::Error error, const Artifact &source) {
  return llvm::handleErrors(std::move(error), [&](DiagnosticError &problem) {
    std::string &message = problem.diagnostic.message;
    // Later versions print 0.3f as 3.000000e-01, and round it when they read.
    if (looksNewer(source) ||
        message == "floating point constant invalid for type")
      message += text("; this looks like IR from a newer LLVM, which kiln's "
                      "LLVM {0} cannot read: if so, give kiln that compiler's "
                      "assembly or PTX instead",
                      LLVM_VERSION_MAJOR);
    return fail(std::move(problem.diagnostic), problem.status);
  });
}

} // namespace kiln
