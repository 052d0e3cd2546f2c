// RLIMIT_DATA counts all private, writable memory, and not the mapped files.

#include "Codegen/MemoryBudget.h"

#include "Support/Files.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

namespace kiln {

static MemoryBudget *innermost = nullptr;

static uint64_t limitOn(int resource) {
  rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
  ::getrlimit(resource, &limit);
  return limit.rlim_cur;
}

static void limitData(uint64_t bytes) {
  rlimit limit = {};
  ::getrlimit(RLIMIT_DATA, &limit);
  limit.rlim_cur = bytes;
  ::setrlimit(RLIMIT_DATA, &limit);
}

MemoryInUse memoryInUse() {
  static Descriptor usage(::open("/proc/self/statm", O_RDONLY | O_CLOEXEC));
  std::string figures = readAll(usage.get()).value_or("");
  llvm::SmallVector<llvm::StringRef> columns;
  llvm::SplitString(figures, columns);
  auto bytesIn = [&](size_t column) -> uint64_t {
    uint64_t pages = 0;
    return column < columns.size() && llvm::to_integer(columns[column], pages)
               ? pages * ::getpagesize()
               : 0;
  };
  return {.resident = bytesIn(1), .data = bytesIn(5)};
}

MemoryBudget::MemoryBudget(Purpose purpose, uint64_t bytes)
    : purpose(purpose), bytes(bytes ? bytes : RLIM_INFINITY),
      usedAtStart(memoryInUse().data), formerLimit(limitOn(RLIMIT_DATA)),
      outer(std::exchange(innermost, this)) {
  apply();
}

MemoryBudget::~MemoryBudget() {
  innermost = outer;
  limitData(formerLimit);
}

void MemoryBudget::apply() const {
  limitData(std::min(formerLimit, llvm::SaturatingAdd(usedAtStart, bytes)));
}

void MemoryBudget::raiseBy(uint64_t more) {
  bytes = llvm::SaturatingAdd(bytes, more);
  apply();
}

std::string MemoryBudget::explainExhaustion() {
  uint64_t reached = std::min(limitOn(RLIMIT_DATA), limitOn(RLIMIT_AS));
  const MemoryBudget *spent = nullptr;
  for (const MemoryBudget *budget = innermost; budget; budget = budget->outer) {
    limitData(budget->formerLimit);
    if (reached != RLIM_INFINITY &&
        llvm::SaturatingAdd(budget->usedAtStart, budget->bytes) == reached)
      spent = budget;
  }
  if (spent && spent->purpose == Assembler)
    return text("the assembly expands past the limit of {0}; look at its "
                "macros, repetitions and fills",
                humanSize(spent->bytes));
  if (spent)
    return text("out of memory at the limit of {0}; --max-memory raises it",
                humanSize(spent->bytes));
  if (reached == RLIM_INFINITY)
    return "out of memory";
  return text("out of memory at the limit of {0} that this process was given",
              humanSize(reached));
}

} // namespace kiln
