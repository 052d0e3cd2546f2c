// The pass kiln-module-to-binary. It prints the gpu.modules, has libkiln turn
// them into gpu.binary operations, and parses those back. Text is all that
// crosses over, since the two sides have different copies of MLIR.

#include "kiln/kiln.hpp"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/IR/AsmState.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Tools/Plugins/PassPlugin.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/StringSaver.h"

using namespace mlir;

namespace {

constexpr StringLiteral inputName = "gpu-modules.mlir";

/// Copies of the gpu.modules as one file, and where each line came from.
class PrintedModules {
public:
  PrintedModules(ArrayRef<gpu::GPUModuleOp> modules, bool withLocations);

  /// Where a diagnostic of libkiln's report points.
  Location locate(const llvm::json::Object &diagnostic) const;

  std::string text;

private:
  OwningOpRef<ModuleOp> copies;
  AsmState::LocationMap lines;
};

struct ModuleToBinaryPass : PassWrapper<ModuleToBinaryPass, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ModuleToBinaryPass)

  ModuleToBinaryPass() = default;
  ModuleToBinaryPass(const ModuleToBinaryPass &other) : PassWrapper(other) {}

  StringRef getArgument() const override { return "kiln-module-to-binary"; }
  StringRef getDescription() const override {
    return "Turn GPU modules into GPU binaries, with kiln";
  }
  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<gpu::GPUDialect, LLVM::LLVMDialect, NVVM::NVVMDialect,
                    ROCDL::ROCDLDialect>();
  }
  void runOnOperation() override;

  LogicalResult configure(kiln::Request &request, bool &wantsLines);
  LogicalResult convert(ArrayRef<gpu::GPUModuleOp> modules);
  void addSection(gpu::BinaryOp binary);

  Option<std::string> toolkit{*this, "toolkit",
                              llvm::cl::desc("The ROCm or CUDA folder")};
  ListOption<std::string> links{*this, "l", llvm::cl::desc("Files to link")};
  Option<std::string> toolOptions{
      *this, "opts",
      llvm::cl::desc("-asm-verbose, -no-times, -debug, and options for ptxas")};
  Option<std::string> format{*this, "format",
                             llvm::cl::desc("llvm, isa, bin or fatbin"),
                             llvm::cl::init("fatbin")};
  Option<std::string> section{*this, "section",
                              llvm::cl::desc("The ELF section for the binary")};
};

} // namespace

/// Locations would make dumps and cache entries depend on the file's name and
/// on the host code above, so they are printed only for debug information.
PrintedModules::PrintedModules(ArrayRef<gpu::GPUModuleOp> modules,
                               bool withLocations)
    : copies(ModuleOp::create(modules.front()->getLoc())) {
  for (gpu::GPUModuleOp module : modules) {
    copies->push_back(module.clone());
    for (Operation &function : *module.getBody())
      withLocations |= static_cast<bool>(
          function.getLoc()
              ->findInstanceOf<FusedLocWith<LLVM::DISubprogramAttr>>());
  }
  if (Attribute layout =
          modules.front()->getParentOp()->getAttr("dlti.dl_spec"))
    copies->getOperation()->setAttr("dlti.dl_spec", layout);
  // The host's printing options, such as eliding, must not apply.
  AsmState state(copies.get(),
                 OpPrintingFlags()
                     .enableDebugInfo(withLocations)
                     .useLocalScope(false)
                     .printGenericOpForm(false)
                     .skipRegions(false)
                     .elideLargeElementsAttrs(INT64_MAX)
                     .elideLargeResourceString(INT64_MAX),
                 &lines);
  llvm::raw_string_ostream stream(text);
  copies->print(stream, state);
}

Location PrintedModules::locate(const llvm::json::Object &diagnostic) const {
  Location fallback = copies.get().getLoc();
  StringRef file = diagnostic.getString("file").value_or(inputName);
  int64_t line = diagnostic.getInteger("line").value_or(0);
  if (file != inputName)
    return FileLineColLoc::get(fallback.getContext(), file, line,
                               diagnostic.getInteger("column").value_or(0));
  for (const auto &[operation, place] : lines)
    if (place.first == line)
      return operation->getLoc();
  return fallback;
}

static void emitDiagnostics(StringRef report, const PrintedModules &printed) {
  llvm::json::Value parsed = llvm::cantFail(llvm::json::parse(report));
  for (const llvm::json::Value &entry :
       *parsed.getAsObject()->getArray("diagnostics")) {
    const llvm::json::Object &diagnostic = *entry.getAsObject();
    Location location = printed.locate(diagnostic);
    StringRef message = diagnostic.getString("message").value_or("");
    if (diagnostic.getString("severity") == "error")
      emitError(location, message);
    else if (diagnostic.getString("severity") == "warning")
      emitWarning(location, message);
    else
      emitRemark(location, message);
  }
}

LogicalResult ModuleToBinaryPass::configure(kiln::Request &request,
                                            bool &wantsLines) {
  std::string name = llvm::StringSwitch<std::string>(format)
                         .Cases({"offloading", "llvm"}, "llvm")
                         .Cases({"assembly", "isa"}, "isa")
                         .Cases({"binary", "bin"}, "bin")
                         .Cases({"fatbinary", "fatbin"}, "fatbin")
                         .Default("");
  if (name.empty())
    return emitError(getOperation()->getLoc())
           << "invalid format '" << format
           << "'; choose llvm, isa, bin or fatbin";
  request.set("emit", "mlir").set("mlir-format", name);
  if (!toolkit.empty()) {
    bool isCuda = llvm::sys::fs::exists(toolkit + "/nvvm") ||
                  llvm::sys::fs::exists(toolkit + "/bin/ptxas");
    request.set(isCuda ? "cuda-path" : "rocm-path", toolkit);
  }
  for (const std::string &file : links)
    request.append("link", file);

  llvm::BumpPtrAllocator allocator;
  llvm::StringSaver saver(allocator);
  SmallVector<const char *> words;
  llvm::cl::TokenizeGNUCommandLine(StringRef(toolOptions).trim("\"'"), saver,
                                   words);
  for (StringRef word : words) {
    StringRef bare = word.ltrim('-');
    wantsLines |= bare == "debug";
    if (bare == "asm-verbose" || bare == "no-times" || bare == "debug")
      request.set(bare.str());
    else
      request.append("ptxas-option", word.str());
  }
  return success();
}

void ModuleToBinaryPass::addSection(gpu::BinaryOp binary) {
  Builder builder(&getContext());
  SmallVector<Attribute> objects;
  for (auto object : binary.getObjects().getAsRange<gpu::ObjectAttr>()) {
    NamedAttrList properties(object.getProperties());
    properties.set(gpu::elfSectionName, builder.getStringAttr(section));
    objects.push_back(gpu::ObjectAttr::get(
        object.getTarget(), object.getFormat(), object.getObject(),
        properties.getDictionary(&getContext()), object.getKernels()));
  }
  binary.setObjectsAttr(builder.getArrayAttr(objects));
}

LogicalResult ModuleToBinaryPass::convert(ArrayRef<gpu::GPUModuleOp> modules) {
  // One for the process, so that its workers stay warm between runs.
  static const kiln::Session session;
  kiln::Request request;
  bool wantsLines = false;
  if (failed(configure(request, wantsLines)))
    return failure();
  PrintedModules printed(modules, wantsLines);
  kiln::Result result =
      session.run(request.addInput(inputName.str(), printed.text));
  emitDiagnostics(result.report(), printed);
  if (!result)
    return failure();

  auto converted = parseSourceString<ModuleOp>(
      result.artifact("mlir").value_or(""), &getContext());
  if (!converted)
    return failure();
  auto binaries = llvm::to_vector(converted->getOps<gpu::BinaryOp>());
  for (auto [module, binary] : llvm::zip_equal(modules, binaries)) {
    binary->moveAfter(module);
    binary->setLoc(module->getLoc());
    if (!section.empty())
      addSection(binary);
    module->erase();
  }
  return success();
}

void ModuleToBinaryPass::runOnOperation() {
  for (Region &region : getOperation()->getRegions())
    for (Block &block : region) {
      auto modules = llvm::to_vector(block.getOps<gpu::GPUModuleOp>());
      if (!modules.empty() && failed(convert(modules))) {
        signalPassFailure();
        return;
      }
    }
}

extern "C" [[gnu::visibility("default")]] PassPluginLibraryInfo
mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "kiln", KILN_VERSION,
          [] { PassRegistration<ModuleToBinaryPass>(); }};
}
