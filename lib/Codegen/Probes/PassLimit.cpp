#include "Codegen/Probes/PassLimit.h"

#include "Codegen/Compilation.h"

#include "llvm/CodeGen/MIRPrinter.h"
#include "llvm/CodeGen/MachineModuleInfo.h"

namespace kiln {

class PassLimit::Look : public llvm::FunctionPass {
public:
  explicit Look(PassLimit &limit) : FunctionPass(identity), limit(limit) {}

  llvm::StringRef getPassName() const override { return "Look at the code"; }
  void getAnalysisUsage(llvm::AnalysisUsage &usage) const override {
    usage.setPreservesAll();
  }
  bool runOnFunction(llvm::Function &function) override {
    limit.keepCodeAfter();
    auto *wrapper =
        getAnalysisIfAvailable<llvm::MachineModuleInfoWrapperPass>();
    limit.machineCode = wrapper ? &wrapper->getMMI() : nullptr;
    limit.function = &function;
    return false;
  }

private:
  static inline char identity = 0;
  PassLimit &limit;
};

PassLimit::PassLimit(Compilation &compilation)
    : compilation(compilation), usual(compilation.context->getOptPassGate()),
      trace(compilation.made.passes) {
  compilation.context->setOptPassGate(*this);
}

PassLimit::~PassLimit() {
  // The back end's passes are gone by now.
  machineCode = nullptr;
  keepCodeAfter();
  compilation.context->setOptPassGate(usual);
}

PassTrace::Code PassLimit::currentCode() const {
  const llvm::MachineFunction *machine =
      machineCode ? machineCode->getMachineFunction(*function) : nullptr;
  PassTrace::Code code{.isMachineIr = machine != nullptr};
  llvm::raw_string_ostream stream(code.text);
  if (machine)
    llvm::printMIR(stream, *machineCode, *machine);
  else
    stream << *compilation.module;
  return code;
}

void PassLimit::keepCodeAfter() const {
  if (!trace.before.text.empty() && trace.after.text.empty())
    trace.after = currentCode();
}

bool PassLimit::shouldRunPass(llvm::StringRef name,
                              llvm::StringRef subject) const {
  keepCodeAfter();
  uint64_t limit = compilation.task.passLimit.value_or(0);
  if (++trace.count == limit) {
    std::string known = namesByTitle.lookup(name);
    trace.name = known.empty() ? name.str() : known;
    trace.subject = subject;
    trace.before = currentCode();
  }
  return trace.count <= limit;
}

llvm::Pass *PassLimit::before(const llvm::Pass &pass, llvm::StringRef name) {
  namesByTitle[pass.getPassName()] = name;
  return pass.getPassKind() == llvm::PT_Function ? new Look(*this) : nullptr;
}

} // namespace kiln
