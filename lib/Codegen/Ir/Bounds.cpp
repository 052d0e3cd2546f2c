// The attributes are those of LLVM's user guides for AMDGPU and NVPTX. Reading
// older IR turns NVIDIA's annotations into them.

#include "Codegen/Ir/Bounds.h"

#include "Codegen/Compilation.h"
#include "Codegen/Ir/IrFiles.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace kiln {
namespace {
struct Names {
  StringRef threads, resident, registers;
};
} // namespace

constexpr Names ofAmd{"amdgpu-flat-work-group-size", "amdgpu-waves-per-eu",
                      "amdgpu-num-vgpr"};
constexpr Names ofNvidia{"nvvm.maxntid", "nvvm.minctasm", "nvvm.maxnreg"};

/// A single 0 if there is no such attribute.
static llvm::SmallVector<uint32_t> numbersOf(const llvm::Function &kernel,
                                             StringRef name) {
  llvm::SmallVector<uint32_t> numbers;
  for (StringRef word :
       llvm::split(kernel.getFnAttribute(name).getValueAsString(), ','))
    if (word.trim().getAsInteger(10, numbers.emplace_back()))
      numbers.back() = 0;
  numbers.resize(std::max<size_t>(numbers.size(), 1));
  return numbers;
}

static KernelBounds boundsOf(const llvm::Function &kernel, bool isAmd) {
  const Names &names = isAmd ? ofAmd : ofNvidia;
  llvm::SmallVector<uint32_t> threads = numbersOf(kernel, names.threads);
  return {kernel.getName().str(),
          isAmd ? threads.back() : llvm::product_of(threads),
          numbersOf(kernel, names.resident)[0],
          numbersOf(kernel, names.registers)[0],
          kernel.hasMetadata("reqd_work_group_size") ||
              kernel.hasFnAttribute("nvvm.reqntid") ||
              (isAmd && threads[0] > 1 && threads[0] == threads.back())};
}

static void change(llvm::Function &kernel, const KernelBounds &wanted,
                   bool isAmd) {
  const Names &names = isAmd ? ofAmd : ofNvidia;
  KernelBounds own = boundsOf(kernel, isAmd);
  auto set = [&](StringRef name, uint32_t KernelBounds::*member,
                 StringRef prefix = "") {
    if (wanted.*member == own.*member)
      return;
    kernel.removeFnAttr(name);
    if (wanted.*member)
      kernel.addFnAttr(name, text("{0}{1}", prefix, wanted.*member));
  };
  set(names.threads, &KernelBounds::maxThreads, isAmd ? "1," : "");
  set(names.resident, &KernelBounds::minResident);
  set(names.registers, &KernelBounds::maxRegisters);
}

llvm::Error changeBounds(const Artifact &ir, const BoundTask &task,
                         Bounded &made) {
  KILN_ASSIGN(Target target, Target::parse(task.target));
  llvm::LLVMContext context;
  KILN_ASSIGN(auto module, parseIr(ir, context, target.vendor()));
  for (const llvm::Function &function : *module)
    if (isKernel(function))
      made.bounds.push_back(boundsOf(function, target.amd));
  for (const KernelBounds &wanted : task.changes)
    if (llvm::Function *kernel = module->getFunction(wanted.kernel))
      change(*kernel, wanted, target.amd);
  if (!task.changes.empty())
    made.ir = writeBitcode(*module, /*exact=*/true);
  return llvm::Error::success();
}

} // namespace kiln
