#include "Codegen/Ir/IrFiles.h"

#include "Codegen/Ir/ForeignHabits.h"
#include "Codegen/Ir/NewerIr.h"
#include "IrText/Respell.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/AsmParser/LLParser.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/SourceMgr.h"

using llvm::Module;
using llvm::StringRef;

namespace kiln {

// Not the file's name, which would then be in the output.
constexpr llvm::StringLiteral moduleName = "kiln";

bool hasShortPointers(StringRef layout) {
  return llvm::is_contained(llvm::split(layout, '-'), "p3:32:32");
}

/// A newer LLVM's layout may not even parse, so it is always replaced.
static auto layoutFor(std::optional<Vendor> wanted) {
  return [=](StringRef triple, StringRef own) -> std::optional<std::string> {
    Vendor vendor = wanted.value_or(triple.starts_with("nvptx") ? Vendor::Nvidia
                                                                : Vendor::Amd);
    bool isShort = vendor == Vendor::Nvidia && hasShortPointers(own);
    return llvm::Triple(vendorTriple(vendor))
        .computeDataLayout(isShort ? "shortptr" : "");
  };
}

static llvm::Expected<std::unique_ptr<Module>>
parseText(StringRef original, llvm::LLVMContext &context,
          std::optional<Vendor> vendor) {
  std::optional<std::string> respelled =
      irtext::respell(original, LLVM_VERSION_MAJOR);
  StringRef source = respelled ? StringRef(*respelled) : original;
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBufferCopy(source), {});
  auto module = std::make_unique<Module>(moduleName, context);
  llvm::SMDiagnostic problem;
  // Upgrading debug information aborts on invalid IR; verifyIr does it instead.
  if (!llvm::LLParser(sources.getMemoryBuffer(1)->getBuffer(), sources, problem,
                      module.get(), nullptr, context)
           .Run(/*UpgradeDebugInfo=*/false, layoutFor(vendor)))
    return module;
  Diagnostic diagnostic{
      .message = problem.getMessage().str(),
      .line = static_cast<uint32_t>(std::max(0, problem.getLineNo())),
      .column = static_cast<uint32_t>(problem.getColumnNo() + 1)};
  irtext::restoreColumn(diagnostic, original, source);
  return fail(std::move(diagnostic));
}

llvm::Error verifyIr(Module &module) {
  std::string problems;
  llvm::raw_string_ostream stream(problems);
  bool brokenDebugInfo = false;
  if (!llvm::verifyModule(module, &stream, &brokenDebugInfo)) {
    if (brokenDebugInfo)
      return fail("invalid debug information: {0}",
                  StringRef(problems).split('\n').first);
    return llvm::Error::success();
  }
  // The verifier prints a cause, then the instructions or globals at fault.
  auto [cause, culprits] = StringRef(problems).split('\n');
  Diagnostic diagnostic{.message = ("invalid IR: " + cause.rtrim('!')).str()};
  for (StringRef line : llvm::split(culprits, '\n')) {
    if (line.starts_with("  "))
      diagnostic.anchors.push_back(
          line.split(", align").first.split(", !").first.trim().str());
    else if (line.starts_with("ptr ") && line.contains('@'))
      diagnostic.anchors.push_back(line.substr(line.find('@')).str());
  }
  for (const llvm::Function &function : module)
    if (!function.isDeclaration() && llvm::verifyFunction(function))
      diagnostic.anchors.push_back(("@" + function.getName()).str());
  return fail(std::move(diagnostic));
}

static llvm::Error unreadableBitcode(llvm::Error error) {
  return fail("cannot read the bitcode: {0}", llvm::toString(std::move(error)));
}

static llvm::Expected<std::unique_ptr<Module>>
readIr(const Artifact &artifact, llvm::LLVMContext &context,
       std::optional<Vendor> vendor, bool verify) {
  StringRef bytes = artifact.bytes.str();
  llvm::Expected<std::unique_ptr<Module>> module = nullptr;
  if (artifact.format == Format::LlvmBitcode) {
    module = llvm::parseBitcodeFile(llvm::MemoryBufferRef(bytes, moduleName),
                                    context,
                                    llvm::ParserCallbacks(layoutFor(vendor)));
    if (!module)
      return unreadableBitcode(module.takeError());
  } else {
    module = parseText(bytes, context, vendor);
    if (!module && bytes.contains("uselistorder")) {
      llvm::consumeError(module.takeError());
      module = parseText(irtext::withoutUseOrders(bytes), context, vendor);
    }
    if (!module)
      return module;
    if (llvm::getDebugMetadataVersionFromModule(**module) !=
        llvm::DEBUG_METADATA_VERSION)
      llvm::StripDebugInfo(**module);
  }
  adoptNewerConventions(**module);
  const llvm::Triple &triple = (*module)->getTargetTriple();
  if (triple.isAMDGCN() || (triple.empty() && bytes.contains("amdgpu_kernel ")))
    restoreAmdKernels(**module);
  if (triple.isAMDGCN() || vendor == Vendor::Amd)
    moveAllocasToStack(**module);
  if (verify)
    KILN_TRY(verifyIr(**module));
  return module;
}

llvm::Expected<std::unique_ptr<Module>> parseIr(const Artifact &artifact,
                                                llvm::LLVMContext &context,
                                                std::optional<Vendor> vendor,
                                                bool verify) {
  if (artifact.format == Format::LlvmText)
    KILN_TRY(checkIntrinsicNames(artifact));
  auto module = readIr(artifact, context, vendor, verify);
  if (!module)
    return blameNewerLlvm(module.takeError(), artifact);
  return module;
}

llvm::Expected<std::unique_ptr<Module>> parseLibrary(const Artifact &artifact,
                                                     llvm::LLVMContext &context,
                                                     Vendor vendor) {
  if (artifact.format != Format::LlvmBitcode)
    return parseIr(artifact, context, vendor);
  auto module = llvm::getLazyBitcodeModule(
      llvm::MemoryBufferRef(artifact.bytes.str(), moduleName), context,
      /*ShouldLazyLoadMetadata=*/false, /*IsImporting=*/false,
      llvm::ParserCallbacks(layoutFor(vendor)));
  if (!module)
    return blameNewerLlvm(unreadableBitcode(module.takeError()), artifact);
  return module;
}

Artifact printIr(const Module &module) {
  std::string bytes;
  llvm::raw_string_ostream stream(bytes);
  module.print(stream, nullptr, /*ShouldPreserveUseListOrder=*/true);
  return {Format::LlvmText, Blob(irtext::madeReadable(std::move(bytes)))};
}

Artifact writeBitcode(const Module &module, bool exact) {
  llvm::SmallVector<char, 0> bytes;
  {
    // Unlike WriteBitcodeToFile, this builds no symbol table for linkers.
    llvm::BitcodeWriter writer(bytes);
    writer.writeModule(module, /*ShouldPreserveUseListOrder=*/exact);
    writer.writeStrtab();
  }
  return {Format::LlvmBitcode, Blob(std::string(bytes.data(), bytes.size()))};
}

llvm::Error importTarget(const Module &module, JobResult &result) {
  for (const llvm::Function &function : module) {
    StringRef chip = function.getFnAttribute("target-cpu").getValueAsString();
    if (function.isDeclaration() || chip.empty())
      continue;
    KILN_ASSIGN(Target target, Target::parse(chip));
    target.adoptFeatures(
        function.getFnAttribute("target-features").getValueAsString());
    result.as<Imported>().modules.push_back({.target = target.id()});
    break;
  }
  return llvm::Error::success();
}

} // namespace kiln
