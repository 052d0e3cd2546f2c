#pragma once

#include "Job/Job.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/OwningOpRef.h"

namespace kiln {

struct DeviceModules {
  mlir::ModuleOp root;
  llvm::SmallVector<mlir::gpu::GPUModuleOp> modules;
  /// The file had no gpu.module, so its content was wrapped in one.
  bool isPlain = false;
};

/// A job's MLIR input, in a context that is kept warm between jobs.
class ParsedMlir {
public:
  /// MLIR's warnings go to `result`. `sourceName` is as in `ImportTask`.
  ParsedMlir(const Artifact &input, llvm::StringRef sourceName,
             JobResult &result);
  ParsedMlir(const ParsedMlir &) = delete;
  ParsedMlir &operator=(const ParsedMlir &) = delete;

  llvm::Expected<DeviceModules> parse();

  /// The error that MLIR reported for the operation that just failed.
  llvm::Error takeError();
  llvm::Error failAt(mlir::Operation *operation, std::string message) const;

  /// Leaves destroying `module` until the job is answered.
  void freeLater(mlir::OwningOpRef<mlir::ModuleOp> module);

  Diagnostic locate(mlir::Location location, std::string message) const;

private:
  const Artifact &input;
  llvm::StringRef sourceName;
  std::shared_ptr<mlir::MLIRContext> context;
  std::optional<Diagnostic> firstError;
  mlir::ScopedDiagnosticHandler handler;
  mlir::OwningOpRef<mlir::ModuleOp> root;
};

} // namespace kiln
