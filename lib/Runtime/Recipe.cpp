#include "Runtime/Recipe.h"

#include "Binary/Elf.h"

namespace kiln {

llvm::Expected<std::vector<CompiledUnit>>
Recipe::compile(const Context &context, Goal goal) const {
  Result repeated;
  KILN_ASSIGN(KernelFilter all, KernelFilter::from({}));
  goal.checks = Goal::Nothing;
  return compileInput(context, input, goal, all, repeated);
}

llvm::Error
withOptionsOf(const Recipe *recipe, Session &session,
              const std::atomic<bool> &cancelled,
              llvm::function_ref<llvm::Error(const Context &)> work) {
  Request request{.action = "compile",
                  .options = recipe ? recipe->options : Options(),
                  .cancelled = &cancelled};
  // A limit that suits a launch may be too short for any compile.
  request.options.set(Option::Timeout, "600");
  return session.within(request, work);
}

std::optional<int64_t> shiftOfCode(const Blob &binary, const Blob &other) {
  auto one = llvm::expectedToOptional(Elf::read(binary.str()));
  auto two = llvm::expectedToOptional(Elf::read(other.str()));
  const Elf::Section *code = one ? one->findSection(".text") : nullptr;
  const Elf::Section *twin = two ? two->findSection(".text") : nullptr;
  if (!code || !twin || code->bytes != twin->bytes)
    return std::nullopt;
  return twin->header->sh_addr - code->header->sh_addr;
}

} // namespace kiln
