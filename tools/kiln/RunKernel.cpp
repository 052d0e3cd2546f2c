// The `run` command.

#include "Buffers.h"
#include "Console.h"
#include "KernelInput.h"
#include "Npy.h"
#include "RunRequest.h"

#include "Job/ProfileText.h"
#include "Runtime/EmulatedGpu.h"
#include "Runtime/Module.h"
#include "Support/FileTransaction.h"
#include "Support/OutOfMemory.h"
#include "Support/Text.h"
#include "UserFiles/Inputs.h"

#include "llvm/ADT/StringExtras.h"

#include <fcntl.h>
#include <unistd.h>

using llvm::StringRef;

namespace kiln {
namespace {

/// While it lives, what a kernel prints goes to standard error, on any device.
class OutputToErrors {
public:
  OutputToErrors() { ::dup2(STDERR_FILENO, STDOUT_FILENO); }
  ~OutputToErrors() {
    std::ignore = std::fflush(stdout);
    ::dup2(original.get(), STDOUT_FILENO);
  }

private:
  Descriptor original{::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)};
};

class KernelRun {
public:
  explicit KernelRun(const Invocation &invocation)
      : invocation(invocation), options(invocation.options) {}
  int run();

private:
  llvm::Error attempt();
  llvm::Expected<std::unique_ptr<Module>> load();
  llvm::Error checkArguments(const Kernel &kernel);
  llvm::Error placeLocalMemory(const Kernel &kernel, LaunchShape &shape);
  llvm::Error launch(const Kernel &kernel, const LaunchShape &shape);
  std::string savedPath(const PlacedBuffer &buffer) const;
  llvm::Error claimSavedFiles(const Request &request);
  llvm::Error save();
  void addChecks(CheckLog &log, const std::optional<Finding> &fault);
  void printJson() const;

  const Invocation &invocation;
  const Options &options;
  std::vector<KernelInput> inputs;
  std::vector<PlacedBuffer> buffers;
  std::shared_ptr<Device> device;
  Result result;
  bool wasLaunched = false;
};

} // namespace

static llvm::Expected<Extent> parseExtent(const Options &options,
                                          Option option) {
  Extent extent = {1, 1, 1};
  llvm::SmallVector<StringRef> parts;
  options.text(option).split(parts, ',');
  bool isValid = parts.size() <= extent.size();
  for (auto [size, part] : llvm::zip(extent, parts))
    isValid &= !part.trim().getAsInteger(10, size) && size > 0;
  if (!options.has(option))
    return wrongUsage("'kiln run' needs --{0} X[,Y,Z]: {1}", infoOf(option).key,
                      infoOf(option).help.lower());
  if (!isValid)
    return wrongUsage("--{0} takes one to three sizes from 1 to {1}, as in 64 "
                      "or 8,8, not '{2}'",
                      infoOf(option).key, UINT32_MAX,
                      printable(options.text(option)));
  return extent;
}

llvm::Expected<std::unique_ptr<Module>> KernelRun::load() {
  KILN_ASSIGN(Request request,
              makeRequest("run", {{invocation.operands[0]}, options}));
  Input &input = request.inputs[0];
  KILN_TRY(claimSavedFiles(request));
  // A pipe can be read only once.
  if (!input.bytes && !stampOf(input.name)) {
    KILN_ASSIGN(input.bytes, readFile(input.name));
  }
  // The launch's own limits come from the session.
  auto session = std::make_shared<Session>(options.only(ForExec));
  KILN_ASSIGN(Options all, session->effectiveOptions({}));
  KILN_TRY(checkPageHasProfile(all));
  KILN_ASSIGN(device,
              Device::open(session,
                           all.has(Option::Device) ? "" : emulatorFor(input),
                           request.cancelled));
  if (CheckLog *log = device->log()) {
    log->manner = CheckLog::Silent;
    KILN_TRY(device->emulator->checks.claimFiles(*request.files));
  }
  auto module = Module::load(
      device, {input, options.only(ForCompile), Scope::Whole, *request.files});
  if (module || all.has(Option::Device))
    return module;
  auto file = llvm::expectedToOptional(readInput(input, "", /*map=*/true));
  if (!file || infoOf(file->content.format).vendor != Vendor::Nvidia)
    return module;
  return llvm::joinErrors(
      module.takeError(),
      fail({Severity::Note, "the emulator runs only AMD code; give --device "
                            "cuda:0 for an NVIDIA GPU"}));
}

/// As an argument for it would be written.
static std::string describe(const Parameter &parameter) {
  if (parameter.localAlignment)
    return "local memory, as in local:f32[64]";
  if (parameter.kind == Parameter::Kind::Pointer)
    return parameter.type.empty() ? "buffer" : parameter.type + "[]";
  if (!parameter.type.empty())
    return parameter.type;
  return text("{0}-byte value{1}", parameter.size,
              parameter.kind == Parameter::Kind::Value ? "" : " or buffer");
}

/// Signs do not count, since IR has none.
static bool isSameType(StringRef left, StringRef right) {
  return left.ltrim("iu") == right.ltrim("iu");
}

static bool fits(const KernelInput &input, const Parameter &parameter) {
  if (input.kind == KernelInput::Local)
    return parameter.localAlignment && parameter.size == input.size();
  // A struct of one member is passed as that member is.
  if (input.kind == KernelInput::Struct)
    return (input.members.size() == 1 && fits(input.members[0], parameter)) ||
           (parameter.kind != Parameter::Kind::Pointer &&
            parameter.type.empty() && parameter.size == input.size());
  if (input.kind != KernelInput::Value)
    return parameter.kind != Parameter::Kind::Value &&
           parameter.size == sizeof(Address);
  return parameter.kind != Parameter::Kind::Pointer &&
         input.array.bytes.size() == parameter.size &&
         (parameter.type.empty() ||
          isSameType(parameter.type, input.array.type->name));
}

llvm::Error KernelRun::checkArguments(const Kernel &kernel) {
  std::string list =
      llvm::join(llvm::map_range(kernel.parameters, describe), ", ");
  if (inputs.size() != kernel.parameters.size())
    return wrongUsage("{0} takes {1}{2}, not {3}", kernel.shownName(),
                      countOf(kernel.parameters.size(), "argument"),
                      list.empty() ? "" : " (" + list + ")", inputs.size());
  for (auto [index, input, parameter] :
       llvm::enumerate(inputs, kernel.parameters)) {
    std::string word = printable(invocation.operands[index + 2]);
    if (!fits(input, parameter))
      return wrongUsage(
          "'{0}'{4} does not fit argument {1} of {2}, which is: {3}", word,
          index, kernel.shownName(), describe(parameter),
          input.kind == KernelInput::Struct
              ? text(", of {0},", countOf(input.size(), "byte"))
              : "");
    // Reading floats as their bits is a fair thing to want.
    if (input.kind == KernelInput::Buffer && !parameter.type.empty() &&
        !isSameType(parameter.type, input.array.type->name))
      result.warn(text("argument {0} of {1} is {2}, but '{3}' holds {4}", index,
                       kernel.shownName(), describe(parameter), word,
                       input.array.type->name));
  }
  return llvm::Error::success();
}

/// It follows the kernel's own shared memory, and that of --dynamic-shared.
llvm::Error KernelRun::placeLocalMemory(const Kernel &kernel,
                                        LaunchShape &shape) {
  uint64_t fixed = kernel.facts.report.sharedBytes.value_or(0);
  uint64_t end = fixed + shape.dynamicSharedBytes;
  for (auto [input, parameter] : llvm::zip(inputs, kernel.parameters))
    if (input.kind == KernelInput::Local) {
      input.address = llvm::alignTo(end, parameter.localAlignment);
      end = llvm::SaturatingAdd<uint64_t>(input.address,
                                          input.array.bytes.size());
    }
  if (end - fixed > INT32_MAX)
    return wrongUsage("no GPU has {0} of shared memory", humanSize(end));
  shape.dynamicSharedBytes = end - fixed;
  return llvm::Error::success();
}

llvm::Error KernelRun::launch(const Kernel &kernel, const LaunchShape &shape) {
  Backend &backend = *device->backend;
  for (const auto &[position, input] : buffers)
    if (const std::string &bytes = input->array.bytes; !bytes.empty()) {
      KILN_ASSIGN(input->address, backend.allocate(bytes.size()));
      KILN_TRY(
          backend.copyToDevice(input->address, bytes.data(), bytes.size()));
      if (device->emulator)
        KILN_TRY(device->emulator->setElementType(input->address,
                                                  *input->array.type));
    }
  std::vector<std::string> values(inputs.size());
  std::vector<const void *> arguments;
  for (auto [input, value] : llvm::zip(inputs, values)) {
    value = input.passedBytes();
    arguments.push_back(value.data());
  }
  KILN_ASSIGN(std::string packed, kernel.pack(arguments));
  KILN_TRY(kernel.module->launch(kernel, shape, packed));
  KILN_TRY(backend.synchronize());
  for (const auto &[position, input] : buffers)
    if (std::string &bytes = input->array.bytes; !bytes.empty())
      KILN_TRY(
          backend.copyFromDevice(bytes.data(), input->address, bytes.size()));
  return llvm::Error::success();
}

std::string KernelRun::savedPath(const PlacedBuffer &buffer) const {
  return joinPath(options.text(Option::Save), buffer.position + ".npy");
}

llvm::Error KernelRun::claimSavedFiles(const Request &request) {
  const FileLedger &files = *request.files;
  noteNamedFiles(request.inputs, options, files);
  for (const PlacedBuffer &buffer : buffers)
    if (!buffer.input->file.empty())
      files.noteRead(buffer.input->file, ReadAs::Argument);
  if (options.has(Option::Save))
    for (const PlacedBuffer &buffer : buffers)
      KILN_TRY(files.claim(savedPath(buffer), WrittenAs::SavedBuffer));
  return llvm::Error::success();
}

llvm::Error KernelRun::save() {
  KILN_TRY(createFolders(options.text(Option::Save)));
  FileTransaction files;
  for (const PlacedBuffer &buffer : buffers) {
    result.written.push_back(savedPath(buffer));
    KILN_TRY(
        files.add(result.written.back(), Blob(writeNpy(buffer.input->array))));
  }
  return files.commit();
}

llvm::Error KernelRun::attempt() {
  llvm::ArrayRef<std::string> operands = invocation.operands;
  if (operands.size() < 2)
    return wrongUsage("'kiln run' needs a file, a kernel's name and the "
                      "kernel's arguments");
  LaunchShape shape;
  KILN_ASSIGN(shape.grid, parseExtent(options, Option::Grid));
  KILN_ASSIGN(shape.block, parseExtent(options, Option::Block));
  uint64_t shared = options.integer(Option::DynamicShared).value_or(0);
  if (shared > INT32_MAX)
    return wrongUsage("no GPU has {0} of shared memory", humanSize(shared));
  shape.dynamicSharedBytes = shared;
  for (StringRef word : operands.drop_front(2)) {
    KILN_ASSIGN(KernelInput input, KernelInput::parse(word));
    inputs.push_back(std::move(input));
  }
  buffers = findBuffers(inputs);

  KILN_ASSIGN(std::unique_ptr<Module> module, load());
  result.report = module->report;
  KILN_ASSIGN(const Kernel *kernel, module->findKernel(operands[1]));
  KILN_TRY(checkArguments(*kernel));
  KILN_TRY(placeLocalMemory(*kernel, shape));
  if (module->reference)
    if (llvm::Error error = module->reference->find(*kernel).takeError())
      return failIn(operands[0], "cannot verify {0}: {1}", kernel->shownName(),
                    llvm::toString(std::move(error)));
  wasLaunched = true;
  KILN_TRY(launch(*kernel, shape));
  return options.has(Option::Save) ? save() : llvm::Error::success();
}

/// What the checks found comes before a fault, which may be its consequence.
void KernelRun::addChecks(CheckLog &log, const std::optional<Finding> &fault) {
  Report checked = log.report();
  std::vector<Diagnostic> &diagnostics = result.report.diagnostics;
  if (result.status != Status::Success)
    checked.diagnostics.resize(checked.findings.size());
  // Loading assembly has warned of the hazards that are errors now.
  std::erase_if(result.report.findings, [&](const Finding &earlier) {
    bool isRepeated =
        earlier.kind == Finding::Hazard &&
        llvm::any_of(checked.findings, [&](const Finding &one) {
          return one.kind == earlier.kind && one.kernel == earlier.kernel;
        });
    if (isRepeated)
      std::erase(diagnostics, diagnose(earlier, "", Severity::Warning));
    return isRepeated;
  });
  diagnostics.insert(
      std::ranges::find(diagnostics, Severity::Error, &Diagnostic::severity),
      checked.diagnostics.begin(), checked.diagnostics.end());
  llvm::append_range(result.report.findings, checked.findings);
  result.report.profile = std::move(checked.profile);
  if (llvm::Error error = log.writeFiles(fault))
    return result.fail(std::move(error));
  const CheckSettings &checks = device->emulator->checks;
  for (const std::string &path : {checks.page, checks.report})
    if (!path.empty())
      result.written.push_back(path);
}

void KernelRun::printJson() const {
  llvm::json::OStream json(llvm::outs(), /*IndentSize=*/2);
  json.object([&] {
    writeFields(json, result.report);
    json.attribute("device",
                   device ? llvm::json::Value(device->name) : nullptr);
    json.attributeObject("buffers", [&] {
      if (result.status == Status::Success)
        for (const PlacedBuffer &buffer : buffers)
          json.attributeArray(buffer.position, [&] {
            writeElements(json, buffer.input->array);
          });
    });
  });
  llvm::outs() << "\n";
}

int KernelRun::run() {
  {
    std::optional<OutputToErrors> keepsJsonClean;
    if (options.flag(Option::Json))
      keepsJsonClean.emplace();
    result.fail(catchOutOfMemory([&] { return attempt(); }));
  }
  auto fault = device ? device->backend->lastFault() : std::nullopt;
  CheckLog *log = wasLaunched ? device->log() : nullptr;
  if (log)
    addChecks(*log, fault);
  if (fault) {
    result.report.findings.push_back(std::move(*fault));
    // A destructor's fault has been printed, but has failed nothing yet.
    result.fail(llvm::make_error<AlreadyReported>());
  }
  for (const Diagnostic &diagnostic : result.report.diagnostics)
    printDiagnostic(diagnostic);
  if (options.flag(Option::Json)) {
    printJson();
  } else if (result.status == Status::Success) {
    for (const auto &[position, input] : buffers)
      printBuffer(position, input->array);
    if (result.report.profile)
      llvm::outs() << "\n" << describeProfile(*result.report.profile);
    printOutputs(llvm::outs(), result.written);
  }
  if (result.status == Status::Success && log && log->hasFailed())
    result.status = Status::LimitExceeded;
  return static_cast<int>(result.status);
}

int runKernel(const Invocation &invocation) {
  return KernelRun(invocation).run();
}

} // namespace kiln
