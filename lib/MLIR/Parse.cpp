#include "MLIR/Parse.h"

#include "MLIR/Dialects.h"
#include "MLIR/Progress.h"
#include "Support/Leftovers.h"
#include "Support/Text.h"

#include "mlir/Parser/Parser.h"
#include "llvm/Config/llvm-config.h"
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

ParsedMlir::ParsedMlir(const Artifact &input, llvm::StringRef sourceName,
                       JobResult &result)
    : input(input), sourceName(sourceName), context(contextFor(input)),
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
    if (position.getFilename() != sourceName)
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

/// MLIR's syntax changes between releases, above all in the dialects close to
/// the hardware, and text does not say which release wrote it.
static void blameNewerMlir(Diagnostic &error, const Artifact &input) {
  StringRef source = input.bytes.str();
  StringRef line = lineNumbered(source, error.line);
  unsigned producer = 0;
  if (input.format == Format::MlirBytecode)
    source.take_front(64).split("MLIR").second.consumeInteger(10, producer);
  bool mayBeNewer =
      input.format == Format::MlirText &&
      (StringRef(error.message).contains("unknown") ||
       StringRef(error.message).contains("unregistered") ||
       llvm::any_of(
           std::array{"rocdl.", "nvvm.", "amdgpu.", "nvgpu.", "gpu.", "llvm."},
           [&](StringRef dialect) { return line.contains(dialect); }));
  if (producer > LLVM_VERSION_MAJOR || mayBeNewer)
    error.message +=
        text("; kiln reads MLIR {0}, so if a newer one wrote this, have its "
             "mlir-translate make LLVM IR of it, which kiln reads",
             LLVM_VERSION_MAJOR);
}

/// MLIR takes quadratic time in the depth of regions, long before its stack
/// ends.
static llvm::Error checkNesting(StringRef source) {
  constexpr int levelLimit = 1000;
  int depth = 0;
  bool inString = false;
  for (size_t at = 0; at < source.size(); ++at) {
    char c = source[at];
    if (c == '\\')
      ++at;
    else if (c == '"' || c == '\n')
      inString = c == '"' && !inString;
    else if (inString)
      continue;
    else if (c == '/' && source.substr(at).starts_with("//"))
      at = std::min(source.find('\n', at), source.size());
    else if (c == '}')
      --depth;
    else if (c == '{' && ++depth > levelLimit)
      return fail({.message = text("braces are nested past the limit of {0:N} "
                                   "levels",
                                   levelLimit),
                   .line = lineAt(source, at)});
  }
  return llvm::Error::success();
}

llvm::Expected<DeviceModules> ParsedMlir::parse() {
  if (input.format == Format::MlirText)
    KILN_TRY(checkNesting(input.bytes.str()));
  MlirProgress parsing([] {
    return Diagnostic{.message = "MLIR's parser or verifier fails on this file",
                      .file = inputLabel.str()};
  });
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBufferCopy(
                                 input.bytes.str(), sourceName.empty()
                                                        ? StringRef(inputLabel)
                                                        : sourceName),
                             {});
  root = mlir::parseSourceFile<mlir::ModuleOp>(sources, context.get());
  if (!root && firstError)
    blameNewerMlir(*firstError, input);
  if (!root)
    return takeError();
  return findDeviceModules(*root);
}

} // namespace kiln
