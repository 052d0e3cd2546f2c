#include "Readers.h"

#include "KernelInput.h"
#include "Npy.h"

#include "Binary/Amd/Origin.h"
#include "Binary/Containers/Containers.h"
#include "Binary/Containers/Fit.h"
#include "Binary/Containers/Rebuild.h"
#include "Binary/Detect.h"
#include "Binary/Functions.h"
#include "Binary/Image.h"
#include "Binary/Nvidia/Ptx.h"
#include "Binary/Nvidia/PtxKernels.h"
#include "Cache/Entry.h"
#include "IrText/Functions.h"
#include "IrText/Respell.h"
#include "Job/SavedReport.h"
#include "Support/Demangle.h"
#include "Support/Wire.h"
#include "Workers/Server.h"

namespace kiln {

static void require(bool property) {
  if (!property)
    std::abort();
}

template <typename T>
static std::optional<T> attempt(llvm::Expected<T> outcome) {
  return llvm::expectedToOptional(std::move(outcome));
}

static bool readPtx(llvm::StringRef ptx) {
  std::vector<KernelSignature> kernels = ptxSignatures(ptx);
  if (kernels.empty())
    return false;
  attempt(replacePtxKernels(ptx, keepPtxKernels(ptx, kernels[0].name),
                            kernels[0].name));
  return true;
}

/// What linking and editing read of an AMD object, beyond its figures.
static void readForEditing(const Blob &object) {
  std::vector<Blob> twice = {object, object};
  llvm::consumeError(mergeMetadata(twice));
  if (std::optional<Elf> elf = attempt(Elf::read(object.str())))
    attempt(Origin::read(*elf));
}

static bool readCode(const Artifact &code) {
  attempt(declaredTarget(code));
  attempt(fingerprintFunctions(code));
  if (code.format == Format::Ptx)
    return readPtx(code.bytes.str());
  if (infoOf(code.format).stage < Stage::Object)
    return false;
  std::optional<Image> image = attempt(readImage(code));
  if (!image)
    return false;
  if (image->target.amd)
    readForEditing(code.bytes);
  Report report;
  report.modules.push_back({.kernels = reportKernels(*image, {})});
  for (const KernelReport &kernel : report.modules[0].kernels)
    functionParts(kernel.name);
  require(attempt(llvm::json::parse(toJson(report))).has_value());
  return true;
}

/// Bundles, fatbins and host files differ only in the seeds.
static bool readContainer(const Blob &input) {
  std::optional<FoundImages> found = attempt(findImages(input));
  if (!found)
    return false;
  explainNoFit(found->images, llvm::cantFail(Target::parse("gfx90a:xnack+")));
  std::vector<NewImage> grown;
  for (const FoundImage &image : found->images)
    if (std::optional<Artifact> code = attempt(image.load());
        code && readCode(*code))
      grown.push_back(
          {image, Blob(code->bytes.str().str() + std::string(5000, ' '))});
  // Patching trusts more of the tables than listing does.
  attempt(replaceImages(input, grown));
  return !grown.empty();
}

static bool readLoneImage(const Blob &input) {
  return readCode(detect(input, ""));
}

template <typename Message>
static bool survivesRoundTrip(const Blob &input) {
  std::optional<Message> message = wire::decode<Message>(input);
  if (!message)
    return false;
  std::string encoded = wire::encode(*message);
  std::optional<Message> again = wire::decode<Message>(Blob(encoded));
  require(again && wire::encode(*again) == encoded);
  return true;
}

static bool readMessage(const Blob &input) {
  return survivesRoundTrip<Job>(input) || survivesRoundTrip<JobResult>(input) ||
         survivesRoundTrip<ServerRequest>(input);
}

static bool readCacheEntry(const Blob &input) {
  constexpr size_t keyOffset = 8 + sizeof(Digest);
  constexpr size_t valueOffset = keyOffset + sizeof(Digest) + sizeof(uint64_t);
  Digest key;
  llvm::copy(input.str().substr(keyOffset, sizeof key), key.bytes.begin());
  std::optional<Blob> value = openEntry(key, input);
  require(!value || sealEntry(key, *value) == input.str());
  // No mutation passes the checksum, but one who can write to a cache can.
  value = openEntry(
      key, Blob(sealEntry(key, input.slice(input.str().substr(valueOffset)))));
  require(value.has_value());
  return survivesRoundTrip<JobResult>(*value);
}

static bool readTarget(const Blob &input) {
  std::optional<std::vector<Target>> targets =
      attempt(parseTargets(input.str().str()));
  for (const Target &target : targets.value_or(std::vector<Target>()))
    require(attempt(Target::parse(target.id())) == target);
  return targets.has_value();
}

static bool readRunArgument(const Blob &input) {
  // "@" would open a file. The argument is that file's content instead.
  bool isFile = input.str().contains('@') || input.str().contains("NUMPY");
  // A user may ask for gigabytes, which libFuzzer would take for a fault.
  if (!isFile && llvm::count_if(input.str().split('[').second.split(']').first,
                                llvm::isDigit) > 5)
    return false;
  std::optional<Array> array;
  if (isFile)
    array = attempt(readNpy(input.str()));
  else if (auto parsed = attempt(KernelInput::parse(input.str()));
           parsed && parsed->array.type)
    array = std::move(parsed->array);
  if (!array)
    return false;
  if (array->count())
    array->show(array->count() - 1);
  require(attempt(readNpy(writeNpy(*array))).has_value());
  return true;
}

static bool readReport(const Blob &input) {
  return attempt(readSavedReport(input.str())).has_value();
}

static bool readIrText(const Blob &bytes) {
  for (unsigned version : {21, 22, 23})
    irtext::respell(bytes.str(), version);
  irtext::withoutBodies(bytes.str());
  irtext::Editor tokens(bytes.str());
  std::vector<irtext::Function> functions = functionsIn(tokens);
  for (const irtext::Function &function : functions) {
    irtext::nameOf(tokens[function.name]);
    parametersOf(tokens, function);
  }
  return !functions.empty();
}

llvm::ArrayRef<FuzzedReader> fuzzedReaders() {
  static constexpr FuzzedReader readers[] = {{"bundle", readContainer},
                                             {"fatbin", readContainer},
                                             {"host-file", readContainer},
                                             {"code-object", readLoneImage},
                                             {"cubin", readLoneImage},
                                             {"cache-entry", readCacheEntry},
                                             {"message", readMessage},
                                             {"target", readTarget},
                                             {"run-argument", readRunArgument},
                                             {"report", readReport},
                                             {"ir-text", readIrText}};
  return readers;
}

} // namespace kiln
