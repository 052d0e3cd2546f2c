#include "Job/Artifact.h"

namespace kiln {

const FormatInfo &infoOf(Format format) {
  using enum Stage;
  using enum Vendor;
  // In the order of `Format`.
  static constexpr FormatInfo formats[] = {
      {"unknown", "of an unknown format", "", false, Ir, {}},
      {"mlir", "MLIR", ".mlir", true, Ir, {}},
      {"mlir", "MLIR bytecode", ".mlirbc", false, Ir, {}},
      {"llvm", "LLVM IR", ".ll", true, Ir, {}},
      {"bitcode", "LLVM bitcode", ".bc", false, Ir, {}},
      {"asm", "AMDGCN assembly", ".s", true, Asm, Amd},
      {"object", "an AMD relocatable object", ".o", false, Object, Amd},
      {"hsaco", "an AMD code object", ".hsaco", false, Binary, Amd},
      {"ptx", "PTX", ".ptx", true, Asm, Nvidia},
      {"cubin", "a cubin", ".cubin", false, Binary, Nvidia},
      {"offload", "an offload binary", ".offload", false, Ir, {}},
      {"hip", "HIP", ".hip", true, Ir, Amd, true},
      {"cuda", "CUDA", ".cu", true, Ir, Nvidia, true},
      {"opencl", "OpenCL C", ".cl", true, Ir, {}},
      {"c++", "plain C++", ".cpp", true, Ir, {}, true, false},
      {"c", "plain C", ".c", true, Ir, {}, true, false},
      {"host-asm", "host assembly", ".s", true, Ir, {}, true, false},
      {"host-object", "a host binary", ".o", false, Ir, {}, true, false},
  };
  auto index = static_cast<size_t>(format);
  return formats[index < std::size(formats) ? index : 0];
}

llvm::StringRef stageName(Stage stage) {
  constexpr llvm::StringRef names[] = {"ir",  "linked", "optimized",
                                       "asm", "object", "binary"};
  return names[static_cast<size_t>(std::min(stage, Stage::Binary))];
}

std::optional<Stage> parseStage(llvm::StringRef name) {
  for (Stage stage : allStages)
    if (name == stageName(stage))
      return stage;
  return std::nullopt;
}

Format stageFormat(Stage stage, Vendor vendor) {
  bool amd = vendor == Vendor::Amd;
  if (stage < Stage::Asm)
    return Format::LlvmText;
  if (stage == Stage::Asm)
    return amd ? Format::AmdAssembly : Format::Ptx;
  if (stage == Stage::Object)
    return amd ? Format::AmdObject : Format::Unknown;
  return amd ? Format::CodeObject : Format::Cubin;
}

} // namespace kiln
