#pragma once

#include "Support/Blob.h"
#include "Target/Target.h"

namespace kiln {

enum class Format : uint8_t {
  Unknown,
  MlirText,
  MlirBytecode,
  LlvmText,
  LlvmBitcode,
  AmdAssembly,
  AmdObject,
  CodeObject,
  Ptx,
  Cubin,
  OffloadBinary,
  Hip,
  Cuda,
  OpenCl,
  Cxx,
  C,
  HostAssembly,
  HostBinary,
};

/// A stage is named after what it produces.
enum class Stage : uint8_t { Ir, Linked, Optimized, Asm, Object, Binary };
constexpr Stage allStages[] = {Stage::Ir,  Stage::Linked, Stage::Optimized,
                               Stage::Asm, Stage::Object, Stage::Binary};

struct FormatInfo {
  /// As the report has it.
  llvm::StringLiteral name;
  /// For messages.
  llvm::StringLiteral description;
  llvm::StringLiteral extension;
  bool isText;
  /// The stage at which an input of this format enters.
  Stage stage;
  std::optional<Vendor> vendor;
  bool hasHostCode = false;
  bool hasDeviceCode = true;
};
const FormatInfo &infoOf(Format format);

inline bool isLlvm(Format format) {
  return format == Format::LlvmText || format == Format::LlvmBitcode;
}
inline bool isMlir(Format format) {
  return format == Format::MlirText || format == Format::MlirBytecode;
}

/// Whether it goes through clang.
inline bool isSource(Format format) {
  return format >= Format::Hip && format <= Format::C;
}

llvm::StringRef stageName(Stage stage);
std::optional<Stage> parseStage(llvm::StringRef name);
/// What the stage produces; `Unknown` if the vendor has no such stage.
Format stageFormat(Stage stage, Vendor vendor);

struct Artifact {
  Format format = Format::Unknown;
  Blob bytes;
};

} // namespace kiln
