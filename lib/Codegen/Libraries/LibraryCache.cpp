#include "Codegen/Libraries/LibraryCache.h"

#include "Codegen/Ir/IrFiles.h"
#include "Support/Files.h"
#include "Support/Wire.h"

#include "llvm/IR/LLVMContext.h"

#include <map>

namespace kiln {

static llvm::Expected<Artifact>
trim(const Artifact &whole, llvm::ArrayRef<std::string> needed, Vendor vendor) {
  llvm::LLVMContext context;
  KILN_ASSIGN(auto library, parseLibrary(whole, context, vendor));
  auto isNeeded = [&](const llvm::GlobalValue &symbol) {
    return !symbol.materialized_use_empty() ||
           llvm::is_contained(needed, symbol.getName());
  };
  for (bool changed = true; changed;) {
    changed = false;
    for (llvm::Function &function : *library)
      if (function.isMaterializable() && isNeeded(function)) {
        KILN_TRY(function.materialize());
        changed = true;
      }
  }
  std::vector<llvm::Function *> unneeded;
  for (llvm::Function &function : *library)
    if (function.isMaterializable()) {
      function.deleteBody();
      unneeded.push_back(&function);
    }
  KILN_TRY(library->materializeAll());
  for (llvm::Function *function : unneeded)
    function->eraseFromParent();
  for (llvm::Function &function : llvm::make_early_inc_range(*library))
    if (function.isDeclaration() && function.use_empty())
      function.eraseFromParent();
  return writeBitcode(*library, /*exact=*/true);
}

llvm::Expected<Artifact> deviceLibraryFor(const llvm::Module &client,
                                          llvm::StringRef path, Vendor vendor) {
  constexpr size_t entryLimit = 64;
  static auto &known = *new std::map<std::string, std::optional<Artifact>>;

  std::vector<std::string> needed;
  for (const llvm::Function &function : client)
    if (function.isDeclaration() && !function.isIntrinsic())
      needed.push_back(function.getName().str());
  std::optional<FileStamp> stamp = stampOf(path.str());
  std::string key = wire::encode(stamp ? stamp->identity : "", needed);
  auto found = known.find(key);
  if (std::optional<Artifact> trimmed =
          found == known.end() ? std::nullopt : found->second)
    return *trimmed;

  KILN_ASSIGN(Blob bytes, mapFile(path));
  Artifact library{Format::LlvmBitcode, bytes};
  if (found != known.end()) {
    KILN_ASSIGN(library, trim(library, needed, vendor));
    found->second = library;
  } else if (stamp && stamp->settled) {
    if (known.size() >= entryLimit)
      known.clear();
    known[key];
  }
  return library;
}

} // namespace kiln
