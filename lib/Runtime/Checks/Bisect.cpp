#include "Runtime/Checks/Bisect.h"

#include "Support/Demangle.h"
#include "Support/FileTransaction.h"
#include "Support/Text.h"

using llvm::StringRef;

namespace kiln {
namespace {

/// The code that comes of the first `limit` passes.
struct Attempt {
  uint64_t limit;
  bool isRight;
  BuiltUnit built;
};

struct Search {
  llvm::Expected<Attempt> attempt(uint64_t limit) const;
  llvm::Expected<Attempt> attemptBetween(uint64_t low, uint64_t high) const;

  const Context &context;
  const Recipe &recipe;
  StringRef kernel;
  Judge isRight;
};

} // namespace

llvm::Expected<Attempt> Search::attempt(uint64_t limit) const {
  KILN_ASSIGN(std::vector<CompiledUnit> units,
              recipe.compile(context,
                             {.alsoWanted = {Stage::Asm}, .passLimit = limit}));
  for (auto &[unit, built] : units)
    if (llvm::is_contained(llvm::map_range(built.report.kernels,
                                           std::mem_fn(&KernelReport::name)),
                           kernel)) {
      KILN_ASSIGN(bool right, isRight(built.products.back().artifact.bytes));
      return Attempt{limit, right, std::move(built)};
    }
  return fail("the kernel is no longer in its input");
}

/// LLVM cannot finish the code from every point.
llvm::Expected<Attempt> Search::attemptBetween(uint64_t low,
                                               uint64_t high) const {
  uint64_t middle = low + (high - low) / 2;
  for (uint64_t step = 1; step < high - low; step *= 2)
    for (uint64_t limit : {middle + step - 1, middle - step})
      if (limit > low && limit < high) {
        KILN_TRY(context.deadline().checkCancelled());
        if (auto made = llvm::expectedToOptional(attempt(limit)))
          return std::move(*made);
      }
  return fail("the answer changes in one of LLVM's passes {0} to {1}, but it "
              "makes no code that runs if it stops between them",
              low + 1, high);
}

/// Returns the folder.
static llvm::Expected<std::string> writeCode(const Context &context,
                                             StringRef kernel,
                                             const Attempt &right,
                                             const Attempt &wrong) {
  std::string folder =
      joinPath("kiln-bisect", safeFileName(functionName(kernel)));
  const PassTrace &passes = wrong.built.passes;
  KILN_TRY(createFolders(folder));
  FileTransaction files;
  for (auto [name, code, attempt] :
       {std::tuple("before", &passes.before, &right),
        {"after", &passes.after, &wrong}})
    for (const auto &[extension, bytes] :
         {std::pair(code->isMachineIr ? ".mir" : ".ll", Blob(code->text)),
          {".s", findProduct(attempt->built.products, Stage::Asm)->bytes}}) {
      std::string path = joinPath(folder, llvm::Twine(name) + extension);
      KILN_TRY(context.files.claim(path, WrittenAs::Report));
      KILN_TRY(files.add(path, bytes));
    }
  KILN_TRY(files.commit());
  return folder;
}

llvm::Expected<std::string> bisect(const Context &context, const Recipe &recipe,
                                   StringRef kernel, Judge isRight) {
  if (context.options.has(Option::Llvm))
    return fail("it needs kiln's own LLVM, and --llvm names another");
  if (!recipe.input.bytes)
    context.files.noteRead(recipe.input.name, ReadAs::Input);
  Search search{context, recipe, kernel, isRight};
  KILN_ASSIGN(Attempt wrong, search.attempt(UINT64_MAX));
  if (wrong.isRight)
    return fail("compiled again, the input gives the reference's answer");
  wrong.limit = wrong.built.passes.count + 1;
  KILN_ASSIGN(Attempt right, search.attempt(0));
  if (!right.isRight)
    return "the answer differs even without any pass that LLVM can leave out, "
           "so the cause is in the source, the front end or a pass that it "
           "needs";
  while (right.limit + 1 < wrong.limit) {
    KILN_ASSIGN(Attempt next, search.attemptBetween(right.limit, wrong.limit));
    (next.isRight ? right : wrong) = std::move(next);
  }
  KILN_ASSIGN(std::string folder, writeCode(context, kernel, right, wrong));
  const PassTrace &passes = wrong.built.passes;
  return text(
      "the answer changes with LLVM's pass {0}, `{1}`, on {2}; the code "
      "from before and after it is in {3}",
      wrong.limit, passes.name, passes.subject, folder);
}

} // namespace kiln
