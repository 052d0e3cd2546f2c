#pragma once

#include "mlir/IR/MLIRContext.h"

namespace kiln {

/// A context that can load the dialects that kiln lowers, and those that host
/// code around a gpu.module usually has.
std::shared_ptr<mlir::MLIRContext> createContext();

} // namespace kiln
