// The values of `--emit`.
#pragma once

#include "Compile/UnitBuilder.h"
#include "JobRunner/Context.h"

namespace kiln {

struct Plan;

/// A unit, and what became of it.
struct Built {
  const Unit &unit;
  const BuiltUnit &outcome;

  /// Null if the stage was not asked for, or the unit entered after it.
  const Artifact *product(Stage stage) const;
};

/// What goes into a package.
struct Contents {
  const Context &context;
  const Plan &plan;
  std::vector<Built> device;
  /// For warnings.
  Result &result;
};

enum EmitTraits : uint8_t {
  TakesHostCode = 1 << 0,
  /// It holds bundles or fatbins, which `--compress` applies to.
  Compressible = 1 << 1,
  /// It is linked with libraries, and can be run.
  IsProgram = 1 << 2,
  /// `--mlir-format` and `--no-times` apply to it.
  IsMlir = 1 << 3,
  /// Its runtime finds kernels by their order, which splitting can change.
  NumbersKernels = 1 << 4,
};

struct EmitKind {
  llvm::StringLiteral name;
  /// The last stage that device code goes through; none is built without one.
  std::optional<Stage> stage;
  /// Null for a stage, where each unit makes a file of its own.
  llvm::Expected<Blob> (*package)(const Contents &) = nullptr;
  llvm::StringLiteral extension = "";
  unsigned traits = 0;
  /// The only vendor that it can hold.
  std::optional<Vendor> vendor;
  /// For NVIDIA's code, if that has another extension.
  llvm::StringLiteral nvidiaExtension = "";

  bool has(EmitTraits trait) const { return traits & trait; }
};

/// From the `emit` option, or else the output's extension.
EmitKind chooseEmitKind(const Options &options);

llvm::Expected<Blob> packageBundle(const Contents &contents);
llvm::Expected<Blob> packageOffload(const Contents &contents);
llvm::Expected<Blob> packageMlir(const Contents &contents);
llvm::Expected<Blob> packageIreeRocm(const Contents &contents);
llvm::Expected<Blob> packageIree(const Contents &contents);
llvm::Expected<Blob> packageHostObject(const Contents &contents);
llvm::Expected<Blob> packageProgram(const Contents &contents);

/// A HIP offload bundle or an NVIDIA fatbin of `device`.
llvm::Expected<Blob> bundleOf(llvm::ArrayRef<Built> device, bool compress);

} // namespace kiln
