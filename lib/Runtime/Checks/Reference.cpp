#include "Runtime/Checks/Reference.h"

#include "Runtime/EmulatedGpu.h"
#include "Runtime/Module.h"
#include "Support/Text.h"

namespace kiln {

static llvm::Expected<Reference> load(const Device &device, LoadRequest request,
                                      Reference::Kind kind, std::string name) {
  request.isReference = true;
  KILN_ASSIGN(Binaries found, binariesFor(device, request));
  return Reference{kind, std::move(name), std::move(found.binaries)};
}

static llvm::Expected<Reference> loadUnoptimized(const Device &device,
                                                 LoadRequest request) {
  KILN_ASSIGN(Options all, device.session->effectiveOptions(request.options));
  if (all.optLevel() == 0 && !all.has(Option::Passes))
    return fail("it is compiled at -O0 itself");
  request.options.set(Option::OptLevel, "0");
  request.options.clear(Option::FastCompile);
  if (all.has(Option::Passes))
    request.options.set(Option::Passes, "default<O0>");
  llvm::Expected<Reference> made =
      load(device, request, Reference::Unoptimized, "the code from -O0");
  if (!made)
    return fail("it does not compile at -O0: {0}",
                llvm::toString(made.takeError()));
  return made;
}

llvm::Expected<Reference> Reference::choose(const Device &device,
                                            const LoadRequest &request,
                                            const Binaries &own) {
  if (const std::string &path = device.emulator->checks.reference;
      !path.empty()) {
    LoadRequest other = request;
    other.input = {path};
    other.options.clear(Option::Language);
    llvm::Expected<Reference> made = load(device, other, File, printable(path));
    return made ? std::move(made) : inFile(path, made.takeError());
  }
  auto isReplaced = [](const ModuleReport &one) {
    return !one.replaced.empty();
  };
  auto isCompiled = [](const DeviceBinary &one) {
    return one.recipe && one.recipe->passesThroughLlvm();
  };
  llvm::Expected<Reference> made =
      llvm::any_of(own.report.modules, isReplaced)
          ? load(device, request, Original, "the original")
      : llvm::any_of(own.binaries, isCompiled)
          ? loadUnoptimized(device, request)
          : fail("it is machine code that nothing replaces");
  if (made)
    return made;
  return Reference{None, text("{0}; name a file with --reference",
                              llvm::toString(made.takeError()))};
}

llvm::Expected<const DeviceBinary *>
Reference::find(const Kernel &kernel) const {
  if (kind == None)
    return fail("{0}", name);
  if (kind == Original &&
      kernel.module->report.modules[kernel.image].replaced.empty())
    return fail("its code is not among what is replaced");
  // Several of a library's images may have a kernel of one name.
  for (size_t step = 0; step < binaries.size(); ++step) {
    const DeviceBinary &binary =
        binaries[(kernel.image + step) % binaries.size()];
    for (const ImageKernel &twin : binary.image.kernels) {
      if (twin.signature.name != kernel.name())
        continue;
      if (twin.signature.arguments != kernel.facts.signature.arguments)
        return fail("it takes other arguments in {0}", name);
      return &binary;
    }
  }
  return fail("{0} has no such kernel", name);
}

} // namespace kiln
