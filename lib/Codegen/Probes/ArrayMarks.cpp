#include "Codegen/Probes/ArrayMarks.h"

#include "Codegen/Compilation.h"
#include "Support/Demangle.h"

#include "llvm/Analysis/MemoryLocation.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/ConstantRange.h"
#include "llvm/IR/DIBuilder.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"

using llvm::StringRef;

namespace kiln {

/// It puts each kernel's arrays into one struct.
constexpr StringRef layingOut = "amdgpu-lower-module-lds";

namespace {

class ModuleStep : public llvm::ModulePass {
public:
  using Action = std::function<void(llvm::Module &)>;
  explicit ModuleStep(Action action)
      : ModulePass(identity), action(std::move(action)) {}

  StringRef getPassName() const override { return "Mark arrays in LDS"; }
  bool runOnModule(llvm::Module &module) override {
    action(module);
    return true;
  }

private:
  static inline char identity = 0;
  Action action;
};

} // namespace

ArrayMarks::ArrayMarks(llvm::Module &module) {
  llvm::StripDebugInfo(module);
  llvm::DIBuilder builder(module);
  llvm::DIFile *file = builder.createFile("/none", "");
  builder.createCompileUnit(
      llvm::DISourceLanguageName(llvm::dwarf::DW_LANG_C), file, "kiln",
      /*isOptimized=*/true, "", 0, "", llvm::DICompileUnit::LineTablesOnly);
  for (llvm::Function &function : module) {
    if (!isKernel(function) || function.isDeclaration())
      continue;
    function.setSubprogram(builder.createFunction(
        file, function.getName(), "", file, 1,
        builder.createSubroutineType(builder.getOrCreateTypeArray({})), 1,
        llvm::DINode::FlagZero, llvm::DISubprogram::SPFlagDefinition));
    // An instruction without a line would get that of the one before it.
    for (llvm::Instruction &instruction : llvm::instructions(function))
      instruction.setDebugLoc(llvm::DILocation::get(module.getContext(), 1, 0,
                                                    function.getSubprogram()));
  }
  builder.finalize();
  module.setModuleFlag(llvm::Module::Warning, "Debug Info Version",
                       llvm::DEBUG_METADATA_VERSION);
}

/// Null unless `access` goes to one array of known size, and may leave it.
static llvm::GlobalVariable *arrayOf(const llvm::Instruction &access) {
  auto location = llvm::MemoryLocation::getOrNone(&access);
  if (!location)
    return nullptr;
  llvm::SmallVector<const llvm::Value *> objects;
  llvm::getUnderlyingObjects(location->Ptr, objects, nullptr, /*MaxLookup=*/0);
  const auto *array = objects.size() == 1
                          ? llvm::dyn_cast<llvm::GlobalVariable>(objects[0])
                          : nullptr;
  if (!array || array->getAddressSpace() != sharedAddressSpace)
    return nullptr;
  const llvm::DataLayout &layout = access.getDataLayout();
  uint64_t size = layout.getTypeAllocSize(array->getValueType());
  // LLVM joins accesses at constant addresses, even across arrays.
  int64_t offset = 0;
  bool isFixedInside = llvm::GetPointerBaseWithConstantOffset(
                           location->Ptr, offset, layout) == array &&
                       uint64_t(offset) < size;
  return size == 0 || isFixedInside ? nullptr
                                    : const_cast<llvm::GlobalVariable *>(array);
}

void ArrayMarks::findAccesses(llvm::Module &module) {
  for (llvm::Function &kernel : llvm::make_filter_range(module, isKernel))
    for (llvm::Instruction &access : llvm::instructions(kernel))
      if (llvm::GlobalVariable *array = arrayOf(access))
        arrays[{&kernel, array}].accesses.push_back(&access);
  for (auto &[key, array] : arrays) {
    auto [kernel, variable] = key;
    // C++ has "kernel(int*)::tile", and OpenCL C "kernel.tile".
    std::string name = demangled(variable->getName());
    array.name = name.substr(name.find_last_of(":.") + 1);
    array.size =
        module.getDataLayout().getTypeAllocSize(variable->getValueType());
    llvm::IRBuilder builder(kernel->getEntryBlock().getTerminator());
    array.start = builder.CreateStore(builder.getInt8(0), variable);
  }
}

void ArrayMarks::markAccesses(llvm::Module &module) {
  llvm::LLVMContext &context = module.getContext();
  unsigned line = 1;
  for (auto &[key, array] : arrays) {
    int64_t offset = 0;
    const auto *all = llvm::dyn_cast<llvm::GlobalVariable>(
        llvm::GetPointerBaseWithConstantOffset(array.start->getPointerOperand(),
                                               offset, module.getDataLayout()));
    array.start->eraseFromParent();
    auto address = all ? all->getAbsoluteSymbolRange() : std::nullopt;
    if (!address)
      continue;
    std::string mark =
        text("/{0}/{1}/{2}", address->getLower().getZExtValue() + offset,
             array.size, array.name);
    auto *scope =
        llvm::DILexicalBlockFile::get(context, key.first->getSubprogram(),
                                      llvm::DIFile::get(context, mark, ""), 0);
    // Code that LLVM merges from two lines gets neither.
    ++line;
    for (llvm::Instruction *access : array.accesses)
      access->setDebugLoc(llvm::DILocation::get(context, line, 0, scope));
  }
}

llvm::Pass *ArrayMarks::before(const llvm::Pass &, StringRef name) {
  if (name != layingOut)
    return nullptr;
  return new ModuleStep([this](llvm::Module &module) { findAccesses(module); });
}

llvm::Pass *ArrayMarks::after(StringRef name) {
  if (name != layingOut)
    return nullptr;
  return new ModuleStep([this](llvm::Module &module) { markAccesses(module); });
}

} // namespace kiln
