// The calls that clang's host code makes for a file's kernels and variables.
// As in HIP, a fat binary is loaded when something in it is first used.

#include "StandIn.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <dlfcn.h>
#include <link.h>
#include <list>

namespace kiln::hip {

struct FatBinary {
  const void *start;
  /// The program or library that holds it.
  std::string file;
  /// Among that file's fat binaries, from 1.
  unsigned position;
  std::shared_ptr<Module> module;
  /// The device reaches each __managed__ variable through a pointer.
  std::map<std::string, Address> managed;
  /// The host's addresses of its kernels and variables.
  std::vector<const void *> hosts;
};

namespace {

struct Wrapper {
  static constexpr uint32_t hipMagic = 0x48495046;
  uint32_t magic;
  uint32_t version;
  const void *binary;
};

struct Symbol {
  FatBinary *binary;
  std::string name;
  bool isManaged = false;
  size_t size = 0;
  const Kernel *kernel = nullptr;
};

struct Registry {
  /// Recursive, since opening the device looks at the binaries.
  ForkSafeMutex mutex;
  std::list<FatBinary> binaries;
  /// By the host's address. Several files may hold one template's instance.
  std::multimap<const void *, Symbol> symbols;
};

} // namespace

static std::string fileHolding(const void *address) {
  Dl_info symbol;
  link_map *object = nullptr;
  if (::dladdr1(address, &symbol, reinterpret_cast<void **>(&object),
                RTLD_DL_LINKMAP) &&
      *object->l_name)
    return object->l_name;
  llvm::SmallString<256> program;
  std::ignore = llvm::sys::fs::real_path("/proc/self/exe", program);
  return llvm::sys::path::filename(program).str();
}

static llvm::Expected<Input> inputOf(const FatBinary &binary) {
  // The name's stem names the module.
  std::string name =
      binary.position == 1
          ? binary.file
          : text("{0}.{1}.hipfb", llvm::sys::path::stem(binary.file),
                 binary.position);
  llvm::StringRef bytes;
  KILN_TRY(inFile(name, binaryAt(binary.start).moveInto(bytes)));
  return Input{name, Blob(nullptr, bytes)};
}

std::vector<Input> registeredBinaries() {
  auto &registry = state<Registry>();
  std::scoped_lock lock(registry.mutex);
  std::vector<Input> inputs;
  for (const FatBinary &binary : registry.binaries)
    if (std::optional<Input> input = llvm::expectedToOptional(inputOf(binary)))
      inputs.push_back(std::move(*input));
  return inputs;
}

static llvm::Error load(FatBinary &binary) {
  if (binary.module)
    return llvm::Error::success();
  KILN_ASSIGN(Input input, inputOf(binary));
  KILN_ASSIGN(std::shared_ptr<Module> module, loadModule(std::move(input)));
  for (const auto &[name, address] : binary.managed) {
    // The compiler drops one that no kernel uses.
    if (auto pointer = llvm::expectedToOptional(module->findVariable(name)))
      KILN_TRY(gpu().copyToDevice(pointer->start, &address, sizeof address));
  }
  binary.module = std::move(module);
  return llvm::Error::success();
}

/// Calls `use` with the symbol, once its module is loaded.
static Code withSymbol(const char *call, const void *host, Code unknown,
                       llvm::function_ref<llvm::Error(Symbol &)> use) {
  device(); // Takes the registry's lock, so it must not wait inside it.
  if (Code earlier = pendingFault())
    return earlier;
  auto &registry = state<Registry>();
  std::scoped_lock lock(registry.mutex);
  auto found = registry.symbols.lower_bound(host);
  if (found == registry.symbols.end() || found->first != host)
    return finish(call, unknown,
                  fail("no kernel or variable is registered at {0}", host));
  if (llvm::Error error = load(*found->second.binary))
    return poison(call, NoBinaryForGpu, std::move(error));
  return finish(call, unknown, use(found->second));
}

Code findKernel(const char *call, const void *stub, KernelRef &kernel) {
  return withSymbol(
      call, stub, InvalidDeviceFunction, [&](Symbol &symbol) -> llvm::Error {
        if (!symbol.kernel) {
          KILN_ASSIGN(symbol.kernel,
                      symbol.binary->module->findAsDriverDoes(symbol.name));
        }
        kernel = {symbol.binary->module, symbol.kernel};
        return llvm::Error::success();
      });
}

Code findSymbol(const char *call, const void *host, Span &span) {
  return withSymbol(call, host, InvalidSymbol, [&](Symbol &symbol) {
    if (!symbol.isManaged)
      return symbol.binary->module->findVariable(symbol.name).moveInto(span);
    span = {symbol.binary->managed[symbol.name], symbol.size};
    return llvm::Error(llvm::Error::success());
  });
}

void unloadRegisteredBinaries() {
  auto &registry = state<Registry>();
  std::scoped_lock lock(registry.mutex);
  for (auto &[host, symbol] : registry.symbols)
    symbol.kernel = nullptr;
  for (FatBinary &binary : registry.binaries)
    binary.module.reset();
}

static void addSymbol(const void *host, Symbol symbol) {
  auto &registry = state<Registry>();
  std::scoped_lock lock(registry.mutex);
  if (!symbol.binary)
    return;
  symbol.binary->hosts.push_back(host);
  registry.symbols.emplace(host, std::move(symbol));
}

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)

HIP_CALL FatBinary *__hipRegisterFatBinary(const Wrapper *wrapper) {
  if (!wrapper || wrapper->magic != Wrapper::hipMagic ||
      wrapper->version != 1) {
    finish(__func__, InvalidImage, fail("this is no HIP fat binary wrapper"));
    return nullptr;
  }
  session(); // From now on, an unused replacement is worth a word.
  std::string file = fileHolding(wrapper);
  auto &registry = state<Registry>();
  std::scoped_lock lock(registry.mutex);
  unsigned earlier =
      llvm::count_if(registry.binaries, [&](const FatBinary &other) {
        return other.file == file;
      });
  return &registry.binaries.emplace_back(
      FatBinary{wrapper->binary, file, earlier + 1});
}

HIP_CALL void __hipUnregisterFatBinary(FatBinary *binary) {
  auto &registry = state<Registry>();
  std::scoped_lock lock(registry.mutex);
  if (!binary)
    return;
  for (const void *host : binary->hosts) {
    auto [first, last] = registry.symbols.equal_range(host);
    while (first != last)
      first = first->second.binary == binary ? registry.symbols.erase(first)
                                             : std::next(first);
  }
  registry.binaries.remove_if(
      [&](const FatBinary &other) { return &other == binary; });
}

/// Further arguments are unused in HIP too.
HIP_CALL void __hipRegisterFunction(FatBinary *binary, const void *stub,
                                    const char *, const char *name) {
  addSymbol(stub, {binary, name});
}

HIP_CALL void __hipRegisterVar(FatBinary *binary, const void *host,
                               const char *name) {
  addSymbol(host, {binary, name});
}

HIP_CALL void __hipRegisterManagedVar(FatBinary *binary, void **pointer,
                                      const void *initial, const char *name,
                                      size_t size) {
  Address address = 0;
  if (!binary ||
      poison(__func__, OutOfMemory, gpu().allocate(size).moveInto(address)))
    return;
  *pointer = std::memcpy(pointerTo(address), initial, size);
  gpu().noteWritten({address, size});
  std::scoped_lock lock(state<Registry>().mutex);
  binary->managed[name] = address;
  // In host code, the variable's address is the pointer's value.
  addSymbol(*pointer, {binary, name, /*isManaged=*/true, size});
}

// Only a use of these has to fail.
HIP_CALL void __hipRegisterTexture() {}
HIP_CALL void __hipRegisterSurface() {}

// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

} // namespace kiln::hip
