#include "JobRunner/FilesRead.h"

#include "JobRunner/Locations.h"
#include "Support/Wire.h"

#include "llvm/ADT/StringMap.h"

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

/// Nothing if the path no longer holds that kind of thing.
static std::optional<Digest> currentDigestOf(const Context &context,
                                             const FileRead &file) {
  auto provided = [](bool holds) {
    return holds ? std::optional(Digest()) : std::nullopt;
  };
  if (file.kind == FileRead::CurrentFolder)
    return provided(file.path == currentFolder());
  if (file.kind == FileRead::Program)
    if (std::optional<Digest> id = buildIdOf(file.path))
      return id;
  if (file.kind == FileRead::Content || file.kind == FileRead::Program)
    return digestOfFile(context, file.path);
  if (file.kind == FileRead::Listing)
    return Digest::of(wire::encode(listFolder(file.path)));
  struct stat status = {};
  if (::stat(file.path.c_str(), &status) != 0)
    return provided(file.kind == FileRead::Absent);
  return provided(file.kind == (S_ISDIR(status.st_mode) ? FileRead::SomeFolder
                                                        : FileRead::SomeFile));
}

/// Called after hashing, this shows that the bytes hashed were those read.
static bool isUntouched(const Sighting &sighting) {
  struct stat status = {};
  return sighting.file.kind > FileRead::Listing ||
         (::stat(sighting.file.path.c_str(), &status) == 0 &&
          identityOf(status) == sighting.stamp);
}

void confirmSightings(const Context &context, Sightings seen,
                      JobResult &result) {
  result.doNotCache(seen.obstacle);
  for (Sighting &sighting : seen.files) {
    FileRead &file = sighting.file;
    std::optional<Digest> now = currentDigestOf(context, file);
    if (!sighting.isHashed)
      file.digest = now.value_or(Digest());
    if (!now && file.kind == FileRead::Content && isUntouched(sighting))
      result.doNotCache(text("{0} cannot be read", file.path));
    else if (now != file.digest || !isUntouched(sighting))
      result.doNotCache(text("{0} changed during the compile", file.path));
    result.filesRead.push_back(std::move(file));
  }
}

void mergeFilesRead(std::vector<FileRead> &files,
                    llvm::ArrayRef<FileRead> more) {
  if (more.empty())
    return;
  llvm::StringMap<size_t> places;
  for (auto [index, file] : llvm::enumerate(files))
    places[file.path] = index;
  for (const FileRead &file : more) {
    auto known = places.find(file.path);
    FileRead *earlier = known == places.end() ? nullptr : &files[known->second];
    if (earlier && earlier->kind == FileRead::SomeFile &&
        file.kind == FileRead::Content)
      *earlier = file;
    // Two that disagree both stay, so that no hit can pass.
    else if (!earlier ||
             (earlier->kind == file.kind ? earlier->digest != file.digest
                                         : earlier->kind != FileRead::Content ||
                                               file.kind != FileRead::SomeFile))
      files.push_back(file);
  }
}

bool areUnchanged(const Context &context, llvm::ArrayRef<FileRead> files) {
  return llvm::all_of(files, [&](const FileRead &file) {
    return currentDigestOf(context, file) == file.digest;
  });
}

} // namespace kiln
