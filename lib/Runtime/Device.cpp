#include "Runtime/Device.h"

#include "Runtime/EmulatedGpu.h"
#include "Runtime/ProcessBoundGpu.h"
#include "Support/Text.h"

using llvm::StringRef;

namespace kiln {

static llvm::Error openBackend(Device &device, const Options &options) {
  auto [kind, which] = StringRef(device.name).split(':');
  int ordinal = 0;
  bool isNumbered =
      which.empty() || (!which.getAsInteger(10, ordinal) && ordinal >= 0);
  if (kind != "emu" && ((kind != "cuda" && kind != "hip") || !isNumbered))
    return wrongUsage("unknown device '{0}'; choose emu:CHIP, cuda:N or hip:N, "
                      "as in {1}",
                      printable(device.name), Device::defaultName);
  KILN_ASSIGN(CheckSettings checks,
              CheckSettings::read(options, device.session->environment()));
  if (kind != "emu" && checks.any())
    return wrongUsage("--sanitize, --profile and --verify need the emulator, "
                      "not {0}",
                      printable(device.name));
  auto attempt = [&]() -> llvm::Error {
    if (kind != "emu")
      return openForThisProcess([&] {
               return kind == "cuda" ? openCuda(ordinal)
                                     : openHip(ordinal, options,
                                               device.session->environment());
             })
          .moveInto(device.backend);
    KILN_ASSIGN(Target target,
                Target::parse(which.empty()
                                  ? Device::defaultName.split(':').second
                                  : which));
    KILN_ASSIGN(auto gpu,
                EmulatedGpu::open(target, options, checks, device.session));
    gpu->cancellation = [&device] { return device.cancellation(); };
    device.emulator = gpu.get();
    device.backend = std::move(gpu);
    return llvm::Error::success();
  };
  if (llvm::Error error = attempt())
    return fail("cannot open {0}: {1}", printable(device.name),
                llvm::toString(std::move(error)));
  device.name =
      text("{0}:{1}", kind,
           device.emulator ? device.target().id() : std::to_string(ordinal));
  return llvm::Error::success();
}

llvm::Expected<std::shared_ptr<Device>>
Device::open(std::shared_ptr<Session> session, StringRef name,
             const std::atomic<bool> *interrupted) {
  KILN_ASSIGN(Options options, session->effectiveOptions({}));
  if (name.empty())
    name = options.text(Option::Device);
  auto device = std::make_shared<Device>();
  device->name = name.empty() ? defaultName.str() : name.trim().lower();
  device->session = std::move(session);
  device->interrupted = interrupted;
  KILN_TRY(openBackend(*device, options));
  return device;
}

CheckLog *Device::log() const {
  return emulator ? emulator->log.get() : nullptr;
}

void Device::cancel() {
  std::unique_lock lock = holdOffFork();
  *std::exchange(cancelled, std::make_shared<std::atomic<bool>>()) = true;
}

std::shared_ptr<const std::atomic<bool>> Device::cancellation() const {
  std::unique_lock lock = holdOffFork();
  return {cancelled, interrupted ? interrupted : cancelled.get()};
}

} // namespace kiln
