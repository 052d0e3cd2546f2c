#include "Runtime/Module.h"

#include "Runtime/EmulatedGpu.h"
#include "Support/Demangle.h"
#include "Support/Text.h"

using llvm::StringRef;

namespace kiln {

llvm::Expected<std::unique_ptr<Module>>
Module::load(std::shared_ptr<Device> device, const LoadRequest &request) {
  auto module = std::make_unique<Module>();
  module->inputName = request.input.name;
  auto attempt = [&]() -> llvm::Error {
    KILN_ASSIGN(Binaries found, binariesFor(*device, request));
    if (device->emulator && device->emulator->checks.verifies) {
      KILN_ASSIGN(Reference chosen, Reference::choose(*device, request, found));
      module->reference = std::make_unique<Reference>(std::move(chosen));
    }
    module->report = std::move(found.report);
    module->settledReplacements = std::move(found.settledReplacements);
    module->device = std::move(device);
    for (DeviceBinary &binary : found.binaries) {
      for (ImageKernel &facts : binary.image.kernels) {
        const std::vector<std::string> &types =
            binary.irTypes[facts.signature.name];
        Kernel &kernel = module->kernels.emplace_back(
            std::move(facts), binary.image.target.vendor(), types);
        kernel.module = module.get();
        kernel.image = module->parts.size();
      }
      module->parts.push_back(
          {std::move(binary.bytes), std::move(binary.recipe)});
    }
    return module->parts.size() == 1 ? module->loaded(0).takeError()
                                     : llvm::Error::success();
  };
  KILN_TRY(inFile(request.input.name, attempt()));
  return module;
}

llvm::Expected<LoadedImage *> Module::loaded(size_t image) {
  std::scoped_lock lock(mutex);
  Part &part = parts[image];
  if (!part.loaded)
    KILN_TRY(inFile(inputName,
                    device->backend->load(part.binary).moveInto(part.loaded)));
  return part.loaded.get();
}

std::string Module::listKernels(llvm::ArrayRef<const Kernel *> some) const {
  constexpr size_t longestList = 8;
  std::vector<std::string> names;
  for (const Kernel *kernel : some.take_front(longestList))
    names.push_back(
        text("'{0}{1}'",
             parts.size() > 1 ? report.modules[kernel->image].name + "::" : "",
             printable(demangled(kernel->name()))));
  if (some.size() > longestList)
    names.push_back(text("{0} more", some.size() - longestList));
  return names.empty() ? "none" : listWith("and", names);
}

/// A template's instance in several files is one function; a static or an
/// unmangled name promises nothing.
static bool isSameFunction(const Kernel &left, const Kernel &right) {
  StringRef name = left.name();
  return name == right.name() && name.starts_with("_Z") &&
         !name.starts_with("_ZL") && !name.contains("_GLOBAL__N_");
}

llvm::Expected<const Kernel *> Module::findKernel(StringRef name) const {
  std::vector<const Kernel *> matches;
  auto collect = [&](auto isMatch) {
    for (const Kernel &kernel : kernels) {
      StringRef own = name;
      if ((isMatch(kernel, name) ||
           (own.consume_front(report.modules[kernel.image].name) &&
            own.consume_front("::") && isMatch(kernel, own))) &&
          (matches.empty() || !isSameFunction(*matches[0], kernel)))
        matches.push_back(&kernel);
    }
  };
  collect([](const Kernel &one, StringRef word) {
    return one.launchName() == word;
  });
  if (matches.empty())
    collect(
        [](const Kernel &one, StringRef word) { return one.name() == word; });
  if (matches.empty())
    collect(
        [](const Kernel &one, StringRef word) { return one.isCalled(word); });
  if (matches.size() == 1)
    return matches[0];
  if (!matches.empty())
    return failIn(inputName, "'{0}' names {1} kernels; give one of {2}",
                  printable(name), matches.size(), listKernels(matches));
  for (const Kernel &kernel : kernels)
    matches.push_back(&kernel);
  return failIn(inputName, "no kernel is named '{0}'; it has {1}",
                printable(name), listKernels(matches));
}

llvm::Expected<const Kernel *> Module::findAsDriverDoes(StringRef name) const {
  for (const Kernel &kernel : kernels)
    if (kernel.launchName() == name)
      return &kernel;
  for (const Kernel &kernel : kernels)
    if (kernel.name() == name)
      return failIn(inputName,
                    "HIP finds the kernel with the symbol '{0}' only by the "
                    ".name in its metadata, '{1}'",
                    printable(name), printable(kernel.launchName()));
  return failIn(inputName, "there is no kernel with the symbol '{0}'",
                printable(name));
}

llvm::Expected<Span> Module::findVariable(const std::string &name) {
  for (auto [index, part] : llvm::enumerate(parts)) {
    if (!part.binary.str().contains(name))
      continue;
    KILN_ASSIGN(LoadedImage * image, loaded(index));
    if (std::optional<Span> found = image->findVariable(name))
      return *found;
  }
  return failIn(inputName, "no variable is named '{0}'", printable(name));
}

llvm::Error Module::launch(const Kernel &kernel, const LaunchShape &shape,
                           StringRef arguments) {
  auto cancelled = device->cancellation();
  KILN_TRY(kernel.checkShape(shape));
  if (shape.cooperative && !device->emulator)
    return fail("kiln makes cooperative launches only on the emulator");
  KILN_ASSIGN(LoadedImage * image, loaded(kernel.image));
  return image->launch(kernel, shape, arguments, *cancelled);
}

} // namespace kiln
