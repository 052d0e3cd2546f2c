// The `extract` action.

#include "Inspect/Actions.h"
#include "Inspect/Listing.h"
#include "Support/FileTransaction.h"
#include "Support/Text.h"
#include "UserFiles/Outputs.h"

#include "llvm/Support/FileSystem.h"

using llvm::StringRef;

namespace kiln {
namespace {

/// Takes images from several threads. Files are written as they come, so that a
/// library need not fit in memory, and get their names together.
class Extraction {
public:
  explicit Extraction(const Context &context)
      : context(context), folder(context.options.text(Option::Output)),
        writes(folder != "-" &&
               (!folder.empty() || context.request.writeByDefault)) {}

  llvm::Error take(const Artifact &image, ModuleReport &module);
  llvm::Error finish(Result &result);

private:
  llvm::Error write(const std::string &path, const Blob &bytes);

  const Context &context;
  StringRef folder;
  bool writes;
  /// `-o` names a device or a pipe, and no folder.
  bool isStream = Destination::of(folder).isStream();
  std::mutex mutex;
  std::map<std::string, Blob> kept;
  FileTransaction transaction;
  /// The first reason why something could not be written.
  std::vector<Diagnostic> failure;
};

} // namespace

static std::string artifactName(const ModuleReport &module) {
  return text("{0}/{1}/{2}", module.name,
              safeFileName(module.target.empty() ? "unknown" : module.target),
              module.format == Format::Unknown
                  ? "unknown"
                  : stageName(infoOf(module.format).stage));
}

llvm::Error Extraction::write(const std::string &path, const Blob &bytes) {
  KILN_TRY(context.files.claim(path, WrittenAs::Output));
  if (!isStream)
    KILN_TRY(createFolders(folder));
  return transaction.add(path, bytes);
}

llvm::Error Extraction::take(const Artifact &image, ModuleReport &module) {
  std::scoped_lock lock(mutex);
  if (!failure.empty())
    return llvm::Error::success();
  std::string name = artifactName(module);
  if (!kept.try_emplace(name, writes ? Blob() : image.bytes).second) {
    failure.push_back({.message = text("two inputs would both give '{0}'; "
                                       "rename one, or extract them apart",
                                       name)});
  } else if (isStream && kept.size() > 1 &&
             !Destination::of(folder).isDiscarded()) {
    failure.push_back({.message = "this is no folder, so it takes a single "
                                  "image; choose one with --image",
                       .file = folder.str()});
  } else if (writes) {
    // Of the file's own text, only the target is in the name, made harmless.
    StringRef extension = infoOf(image.format).extension;
    module.output =
        isStream
            ? folder.str()
            : joinPath(folder,
                       text("{0}-{1}{2}", module.name,
                            StringRef(name).split('/').second.split('/').first,
                            extension.empty() ? ".bin" : extension));
    takeDiagnostics(write(module.output, image.bytes), failure);
  }
  return llvm::Error::success();
}

llvm::Error Extraction::finish(Result &result) {
  if (failure.empty())
    takeDiagnostics(transaction.commit(), failure);
  for (ModuleReport &module : result.report.modules) {
    auto image = kept.find(artifactName(module));
    if (!failure.empty())
      module.output.clear();
    else if (!module.output.empty())
      result.written.push_back(module.output);
    else if (image != kept.end())
      result.artifacts.push_back({image->first, image->second});
  }
  if (!failure.empty())
    return fail(failure[0]);
  KILN_TRY(result.check());
  if (folder != "-")
    return llvm::Error::success();
  if (kept.size() != 1 || context.request.scope != Scope::Whole)
    return wrongUsage("'-o -' is for a command that extracts a single image, "
                      "but {0} are selected; choose one with --image",
                      kept.size());
  KILN_TRY(context.files.claim("/dev/stdout", WrittenAs::Output));
  result.standardOutput = kept.begin()->second;
  return llvm::Error::success();
}

static llvm::Error extractFile(const Context &context, const Input &input,
                               const KernelFilter &filter,
                               Extraction &extraction, Result &result) {
  KILN_ASSIGN(Listing listing, openListing(context, input, result));
  auto take = [&](size_t index, const Artifact &image, ModuleReport &module) {
    if (!filter.matchesAll() && module.kernels.empty())
      return llvm::Error(llvm::Error::success());
    // Other tools may know the chip or the version that kiln does not.
    std::string cause = std::exchange(module.origin->error, "");
    KILN_TRY(extraction.take(image, module));
    if (cause.empty())
      return llvm::Error(llvm::Error::success());
    return fail({Severity::Warning,
                 text("{0} is extracted as it is, but cannot be read: {1}",
                      listing.images[index].describe(), cause)});
  };
  KILN_ASSIGN(std::vector<ModuleReport> modules,
              describeImages(context, listing, filter, result, take));
  addModules(std::move(modules), filter, result);
  return llvm::Error::success();
}

llvm::Error extract(const Context &context, Result &result) {
  KILN_ASSIGN(KernelFilter filter, KernelFilter::from(context.options));
  KILN_TRY(parseTargets(context.options.list(Option::Target)).takeError());
  Extraction extraction(context);
  for (const Input &input : context.request.inputs) {
    result.fail(inFile(
        input.name, extractFile(context, input, filter, extraction, result)));
    KILN_TRY(context.deadline().checkCancelled());
  }
  KILN_TRY(checkSomeMatch(context, filter, result));
  return extraction.finish(result);
}

} // namespace kiln
