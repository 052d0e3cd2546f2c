#include "Driver/FilesRead.h"

#include "Driver/Locations.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

#include <set>

namespace kiln {

std::optional<Digest> digestOfFile(const Context &context,
                                   const std::string &path) {
  std::optional<DiskCache> disk;
  if (!context.options.flag(Option::NoCache))
    disk = diskCacheFor(context.options, context.environment);
  if (disk)
    disk = toolDigestsIn(*disk);
  return context.resources.digests.of(path, disk ? &*disk : nullptr);
}

/// The folder and file names in the paths of `files`.
static llvm::StringSet<> namesIn(llvm::ArrayRef<FileRead> files) {
  llvm::StringSet<> names;
  for (const FileRead &file : files)
    if (!file.isFolder())
      for (llvm::StringRef name : llvm::split(file.path, '/'))
        names.insert(name);
  return names;
}

/// A file can hide a header only if its path, too, is made of `names`.
static std::string listLookalikes(const std::string &folder,
                                  const llvm::StringSet<> &names,
                                  unsigned depth = 4) {
  std::string listing;
  for (const std::string &name : listFolder(folder))
    if (names.contains(name))
      listing +=
          text("{0}/({1})", name,
               depth ? listLookalikes(joinPath(folder, name), names, depth - 1)
                     : "");
  return listing;
}

void watchForNewHeaders(llvm::ArrayRef<std::string> folders,
                        JobResult &result) {
  llvm::StringSet<> names = namesIn(result.filesRead);
  for (const std::string &folder : std::set(folders.begin(), folders.end()))
    result.filesRead.push_back(
        {folder + "/", Digest::of(listLookalikes(folder, names))});
}

bool areUnchanged(const Context &context, llvm::ArrayRef<FileRead> files) {
  llvm::StringSet<> names = namesIn(files);
  return llvm::all_of(files, [&](const FileRead &file) {
    return file.digest == (file.isFolder()
                               ? Digest::of(listLookalikes(file.path, names))
                               : digestOfFile(context, file.path));
  });
}

} // namespace kiln
