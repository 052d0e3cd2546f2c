#include "Compile/Emit.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/Path.h"

using llvm::StringRef;

namespace kiln {

constexpr EmitKind kinds[] = {
    {"binary", Stage::Binary},
    {"ir", Stage::Ir},
    {"linked", Stage::Linked},
    {"optimized", Stage::Optimized},
    {"asm", Stage::Asm},
    {"object", Stage::Object},
    {"bundle", Stage::Binary, packageBundle, ".hipfb", Compressible,
     std::nullopt, ".fatbin"},
    {"offload", Stage::Binary, packageOffload, ".offload"},
    {"mlir", Stage::Binary, packageMlir, ".bin.mlir", IsMlir | Compressible},
    {"iree-rocm", Stage::Binary, packageIreeRocm, ".rocm", NumbersKernels,
     Vendor::Amd},
    {"iree-hip", Stage::Binary, packageIree, ".hip1", NumbersKernels,
     Vendor::Amd},
    {"iree-cuda", Stage::Asm, packageIree, ".cda1", NumbersKernels,
     Vendor::Nvidia},
    {"host-asm", std::nullopt, nullptr, ".s", TakesHostCode},
    {"host-object", Stage::Binary, packageHostObject, ".o",
     TakesHostCode | Compressible},
    {"exe", Stage::Binary, packageProgram, "",
     TakesHostCode | Compressible | IsProgram},
};

static StringRef nameOfKind(const Options &options) {
  if (options.has(Option::Emit))
    return options.text(Option::Emit);
  std::string extension =
      llvm::sys::path::extension(options.text(Option::Output)).lower();
  return llvm::StringSwitch<StringRef>(extension)
      .Cases({".ll", ".bc"}, "optimized")
      .Cases({".s", ".ptx"}, "asm")
      .Case(".o", "object")
      .Cases({".hipfb", ".fatbin"}, "bundle")
      .Case(".mlir", "mlir")
      .Default("binary");
}

EmitKind chooseEmitKind(const Options &options) {
  StringRef name = nameOfKind(options);
  const EmitKind *row = llvm::find_if(
      kinds, [&](const EmitKind &known) { return known.name == name; });
  KILN_ASSERT(row != std::end(kinds) &&
              "Options.def allows a kind that has no row");
  EmitKind kind = *row;
  if (kind.has(IsMlir) && options.text(Option::MlirFormat) == "llvm")
    kind.stage = Stage::Optimized;
  if (kind.has(IsMlir) && options.text(Option::MlirFormat) == "isa")
    kind.stage = Stage::Asm;
  return kind;
}

const Artifact *Built::product(Stage stage) const {
  return findProduct(outcome.products, stage);
}

} // namespace kiln
