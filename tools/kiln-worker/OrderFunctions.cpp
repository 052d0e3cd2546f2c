// A step of the build: compiles sample modules with the worker's code, and
// lists the functions in the order of their first call, for the linker.
//
// usage: kiln-order-functions OUTPUT MLIR...
//
// LLVM's archives are not instrumented, so each function starts with a
// breakpoint that removes itself.

#include "Perform.h"

#include "Binary/Elf.h"
#include "Support/FileTransaction.h"
#include "Support/Leftovers.h"
#include "Support/Wire.h"

#include <csignal>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

using namespace kiln;

namespace {
struct Breakpoint {
  uint8_t *address;
  uint8_t covered;
  llvm::StringRef function;
};
} // namespace

// Plain arrays, since the handler cannot call what has a breakpoint.
constexpr size_t capacity = 1 << 19;
static constinit Breakpoint breakpoints[capacity] = {};
static size_t breakpointCount;
static const Breakpoint *reached[capacity];
static size_t reachedCount;

static void onBreakpoint(int, siginfo_t *, void *context) {
  greg_t &next = static_cast<ucontext_t *>(context)->uc_mcontext.gregs[REG_RIP];
  --next;
  size_t index = 0;
  for (size_t step = capacity / 2; step; step /= 2)
    if (index + step < breakpointCount &&
        reinterpret_cast<greg_t>(breakpoints[index + step].address) <= next)
      index += step;
  *breakpoints[index].address = breakpoints[index].covered;
  reached[reachedCount++] = &breakpoints[index];
}

static llvm::Error setBreakpoints() {
  KILN_ASSIGN(Blob self, mapFile("/proc/self/exe"));
  KILN_ASSIGN(Elf elf, Elf::read((new Blob(self))->str()));
  // NOLINTBEGIN(performance-no-int-to-ptr): the program has a fixed address.
  const Elf::Header &code = *elf.findSection(".text")->header;
  for (const auto &[name, entry] : elf.symbols)
    if (entry->getType() == llvm::ELF::STT_FUNC &&
        entry->st_value - code.sh_addr < code.sh_size &&
        entry->st_value != reinterpret_cast<uintptr_t>(&onBreakpoint) &&
        breakpointCount < capacity) {
      auto *address = reinterpret_cast<uint8_t *>(uintptr_t(entry->st_value));
      breakpoints[breakpointCount++] = {address, *address, name};
    }
  std::ranges::stable_sort(breakpoints, breakpoints + breakpointCount, {},
                           &Breakpoint::address);

  uintptr_t start = llvm::alignDown(uint64_t(code.sh_addr), ::getpagesize());
  struct sigaction action = {};
  action.sa_flags = SA_SIGINFO;
  action.sa_sigaction = onBreakpoint;
  if (::sigaction(SIGTRAP, &action, nullptr) != 0 ||
      ::mprotect(reinterpret_cast<void *>(start),
                 code.sh_addr + code.sh_size - start,
                 PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
    return fail("{0}", lastError());
  // NOLINTEND(performance-no-int-to-ptr)
  constexpr uint8_t int3 = 0xCC;
  for (size_t index = 0; index < breakpointCount; ++index)
    *breakpoints[index].address = int3;
  return llvm::Error::success();
}

/// Before LLVM's initialisers, which every worker runs.
[[gnu::constructor(101)]] static void startTracing() {
  // A system may forbid writable code. The worker then only starts slower.
  if (llvm::Error error = setBreakpoints())
    llvm::errs() << "warning: functions stay unordered: "
                 << llvm::toString(std::move(error)) << "\n";
}

static llvm::Expected<JobResult> run(const Job &job) {
  JobResult result;
  perform(*wire::decode<Job>(Blob(wire::encode(job))), result);
  freeLeftovers();
  if (result.failed())
    return fail("{0}", result.diagnostics.back().headline());
  return *wire::decode<JobResult>(Blob(wire::encode(result)));
}

static llvm::Error compile(const char *path, const char *target) {
  KILN_ASSIGN(Blob source, readFile(path));
  KILN_ASSIGN(JobResult imported,
              run({ImportTask{{target}}, {Format::MlirText, source}}));
  llvm::ArrayRef<ImportedModule> modules = imported.as<Imported>().modules;
  Job job{CompileTask{.target = target,
                      .last = target[0] == 's' ? Stage::Asm : Stage::Binary},
          modules[0].ir};
  job.options.set(Option::NoDeviceLibs);
  job.options.set(Option::AllowUndefined);
  // The modules after the first are its libraries.
  for (const ImportedModule &library : llvm::drop_begin(modules))
    job.compile().links.push_back(library.ir);
  KILN_TRY(run(job).takeError());

  // Once more, from text.
  job.compile().wanted = {Stage::Ir};
  KILN_ASSIGN(JobResult printed, run(job));
  job.input = printed.as<Compiled>().products[0].artifact;
  return run(job).takeError();
}

int main(int argc, const char **argv) {
  llvm::ExitOnError orExit("kiln-order-functions: ");
  // lld deletes a file named like its output, "-", from the current folder.
  if (argc < 3 || ::chdir("/") != 0)
    return 2;
  for (const char *sample : llvm::ArrayRef(argv + 2, argv + argc))
    for (const char *target : {"gfx942", "gfx1100", "sm_90"})
      orExit(compile(sample, target));

  std::string order;
  for (const Breakpoint *breakpoint : llvm::ArrayRef(reached, reachedCount))
    (order += breakpoint->function) += '\n';
  orExit(writeFile(argv[1], Blob(std::move(order))));
}
