#include "UserFiles/Outputs.h"

#include "Support/FileTransaction.h"
#include "UserFiles/Depfile.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

namespace fs = llvm::sys::fs;
using llvm::StringRef;

namespace kiln {

/// As `cp -p` does, it drops the set-ID bits if the owner is another.
static llvm::Error copyMode(const std::string &from, const std::string &to) {
  fs::file_status source;
  fs::file_status copy;
  if (fs::status(from, source) || fs::status(to, copy) ||
      !fs::is_regular_file(source) || !fs::is_regular_file(copy))
    return llvm::Error::success();
  bool hasSameOwner = source.getUser() == copy.getUser() &&
                      source.getGroup() == copy.getGroup();
  if (std::error_code error = fs::setPermissions(
          to,
          source.permissions() & (hasSameOwner ? fs::all_perms : fs::all_all)))
    return failIn(to, "cannot set the permissions: {0}", error.message());
  return llvm::Error::success();
}

static std::string pathOf(const Context &context, const OutputFile &file,
                          bool intoFolder) {
  StringRef output = context.options.text(Option::Output);
  if (intoFolder)
    return joinPath(output, file.stem + file.extension);
  if (!output.empty())
    return output.str();
  std::string path = file.shortStem + file.extension;
  return context.files.isRead(path) ? file.stem + file.extension : path;
}

/// "-" is standard output.
static std::string asPath(StringRef name) {
  return name == "-" ? "/dev/stdout" : name.str();
}

llvm::Error ClaimedOutputs::add(const Context &context, Entry entry,
                                WrittenAs role) {
  KILN_TRY(context.files.claim(asPath(entry.path), role));
  if (entry.path == "-" && entry.output)
    standardOutput = entry.bytes;
  else
    entries.push_back(std::move(entry));
  return llvm::Error::success();
}

llvm::Expected<ClaimedOutputs>
ClaimedOutputs::claim(const Context &context, llvm::ArrayRef<OutputFile> files,
                      const std::set<std::string> &prerequisites,
                      Result &result) {
  ClaimedOutputs claimed;
  StringRef output = context.options.text(Option::Output);
  if (output.empty() && !context.request.writeByDefault)
    return claimed;
  if (output == "-" &&
      (files.size() != 1 || context.request.scope != Scope::Whole))
    return wrongUsage("'-o -' is for a command that makes a single file");
  Destination destination = Destination::of(asPath(output));
  bool isStream = output == "-" || destination.isStream();
  bool discards = output != "-" && destination.isDiscarded();
  if (isStream && !discards && files.size() > 1)
    return failIn(output, "this is no folder, so it cannot take {0} files",
                  files.size());
  bool intoFolder = !isStream && (files.size() > 1 || output.ends_with("/") ||
                                  fs::is_directory(output));
  claimed.folder = intoFolder ? output : llvm::sys::path::parent_path(output);

  std::vector<std::string> targets;
  for (const OutputFile &file : files) {
    StringRef path = targets.emplace_back(pathOf(context, file, intoFolder));
    KILN_TRY(claimed.add(context, {path.str(), file.bytes, &file},
                         WrittenAs::Output));
    if (isStream && !discards && !file.kept.empty())
      result.warn("--keep-stages has no effect, because the output is no file "
                  "to keep them beside; --dump writes them to a folder");
    path.consume_back(llvm::sys::path::extension(path));
    for (const auto &[ending, bytes] : file.kept)
      if (!isStream)
        KILN_TRY(claimed.add(context, {path.str() + ending, bytes},
                             WrittenAs::KeptStage));
  }
  targets.erase(llvm::unique(targets), targets.end());
  if (context.options.has(Option::Depfile))
    KILN_TRY(claimed.add(context,
                         {asPath(context.options.text(Option::Depfile)),
                          Blob(writeDepfile(targets, prerequisites))},
                         WrittenAs::Depfile));
  return claimed;
}

llvm::Error ClaimedOutputs::write(Result &result) const {
  KILN_TRY(createFolders(folder));
  FileTransaction transaction;
  for (const auto &[path, bytes, output] : entries)
    KILN_TRY(transaction.add(path, bytes, output && output->executable));
  KILN_TRY(transaction.commit());
  result.standardOutput = standardOutput;
  for (const auto &[path, bytes, output] : entries) {
    if (!output)
      continue;
    if (!output->modeFrom.empty() && !Destination::of(path).isStream())
      KILN_TRY(copyMode(output->modeFrom, path));
    for (size_t module : output->modules)
      result.report.modules[module].output = path;
    if (result.written.empty() || result.written.back() != path)
      result.written.push_back(path);
  }
  return llvm::Error::success();
}

llvm::Error writeOutputs(const Context &context,
                         llvm::ArrayRef<OutputFile> files, Result &result) {
  KILN_ASSIGN(ClaimedOutputs claimed,
              ClaimedOutputs::claim(context, files, {}, result));
  return claimed.write(result);
}

} // namespace kiln
