#include "MLIR/Parse.h"

#include "MLIR/Dialects.h"
#include "Support/Leftovers.h"

#include "mlir/Parser/Parser.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;

namespace kiln {

/// Named structs and resources outlive their module, and would clash with
/// those of the next one.
static bool leavesNamesBehind(const Artifact &input) {
  StringRef source = input.bytes.str();
  if (input.format == Format::MlirBytecode || source.contains("dense_resource"))
    return true;
  while (!source.empty()) {
    source = source.split("struct").second.ltrim();
    if (source.consume_front("<") && source.ltrim().starts_with("\""))
      return true;
  }
  return false;
}

static std::shared_ptr<mlir::MLIRContext> contextFor(const Artifact &input) {
  // A context frees nothing that it has uniqued, such as locations.
  constexpr size_t byteLimit = size_t(1) << 20;
  static auto &warm = *new std::shared_ptr<mlir::MLIRContext>;
  static size_t bytesParsed = 0;
  if (!warm || bytesParsed > byteLimit) {
    warm.reset();
    warm = createContext();
    bytesParsed = 0;
  }
  bytesParsed += leavesNamesBehind(input) ? byteLimit + 1 : input.bytes.size();
  return warm;
}

ParsedMlir::ParsedMlir(const Job &job, JobResult &result)
    : job(job), context(contextFor(job.input)),
      handler(context.get(), [this, &result](mlir::Diagnostic &reported) {
        Diagnostic diagnostic = locate(reported.getLocation(), reported.str());
        if (reported.getSeverity() == mlir::DiagnosticSeverity::Warning) {
          diagnostic.severity = Severity::Warning;
          result.diagnostics.push_back(std::move(diagnostic));
        } else if (reported.getSeverity() == mlir::DiagnosticSeverity::Error &&
                   !firstError) {
          firstError = std::move(diagnostic);
        }
      }) {}

Diagnostic ParsedMlir::locate(mlir::Location location,
                              std::string message) const {
  Diagnostic diagnostic{.message = std::move(message),
                        .file = inputLabel.str()};
  if (auto position = location->findInstanceOf<mlir::FileLineColLoc>()) {
    if (position.getFilename() != job.sourceName)
      diagnostic.file = position.getFilename().str();
    diagnostic.line = position.getLine();
    diagnostic.column = position.getColumn();
  }
  return diagnostic;
}

llvm::Error ParsedMlir::takeError() {
  return fail(std::exchange(firstError, std::nullopt)
                  .value_or(Diagnostic{.message = "MLIR failed without saying "
                                                  "why"}));
}

llvm::Error ParsedMlir::failAt(mlir::Operation *operation,
                               std::string message) const {
  return fail(locate(operation->getLoc(), std::move(message)));
}

void ParsedMlir::freeLater(mlir::OwningOpRef<mlir::ModuleOp> module) {
  kiln::freeLater(std::make_shared<decltype(module)>(std::move(module)));
  kiln::freeLater(context);
}

/// Makes a plain module's content the one gpu.module of the file.
static gpu::GPUModuleOp wrapInGpuModule(ModuleOp root) {
  root.getContext()->loadDialect<gpu::GPUDialect>();
  OpBuilder builder(root.getContext());
  auto module = gpu::GPUModuleOp::create(builder, root.getLoc(), "device");
  module.getBody()->getOperations().splice(module.getBody()->end(),
                                           root.getBody()->getOperations());
  for (NamedAttribute attribute : root->getDiscardableAttrs())
    if (attribute.getName().getValue().starts_with("llvm."))
      module->setAttr(attribute.getName(), attribute.getValue());
  root.push_back(module);
  return module;
}

static DeviceModules findDeviceModules(ModuleOp root) {
  DeviceModules found{root};
  root.walk<WalkOrder::PreOrder>([&](Operation *operation) {
    if (auto module = dyn_cast<gpu::GPUModuleOp>(operation))
      found.modules.push_back(module);
    return isa<ModuleOp>(operation) ? WalkResult::advance()
                                    : WalkResult::skip();
  });
  found.isPlain = found.modules.empty();
  if (found.isPlain)
    found.modules.push_back(wrapInGpuModule(root));
  return found;
}

llvm::Expected<DeviceModules> ParsedMlir::parse() {
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBufferCopy(
                                 job.input.bytes.str(), job.sourceName.empty()
                                                            ? inputLabel.str()
                                                            : job.sourceName),
                             {});
  root = mlir::parseSourceFile<mlir::ModuleOp>(sources, context.get());
  if (!root)
    return takeError();
  return findDeviceModules(*root);
}

} // namespace kiln
