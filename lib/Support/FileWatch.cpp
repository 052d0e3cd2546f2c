#include "Support/FileWatch.h"

#include "Watch/Log.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <fcntl.h>
#include <unistd.h>

using kiln::watch::Access;
using llvm::StringRef;

namespace kiln {
namespace {

struct Event {
  watch::Record record;
  std::string path;
  StringRef content;
};

class Collector {
public:
  explicit Collector(StringRef who) : who(who) {}
  void add(const Event &event);
  Sightings finish();

  void obstruct(std::string reason) {
    if (seen.obstacle.empty())
      seen.obstacle = std::move(reason);
  }
  bool hasStarted = false;

private:
  StringRef who;
  Sightings seen;
  llvm::StringMap<size_t> places;
  llvm::StringSet<> written;
};

} // namespace

static std::optional<Event> takeEvent(StringRef &log, StringRef home) {
  Event event;
  watch::Record &record = event.record;
  if (log.size() < sizeof record)
    return std::nullopt;
  std::memcpy(&record, log.data(), sizeof record);
  StringRef rest = log.drop_front(sizeof record);
  uint64_t names = uint64_t(record.folderSize) + record.pathSize;
  if (names > rest.size() || record.contentSize > rest.size() - names)
    return std::nullopt;
  StringRef folder = rest.take_front(record.folderSize);
  StringRef path = rest.substr(record.folderSize, record.pathSize);
  // A library without a folder is searched for, and not relative to any.
  bool isSearched = record.access == Access::Load && !path.contains('/');
  event.path =
      folder == home || isSearched ? path.str() : joinPath(folder, path);
  event.content = rest.substr(names, record.contentSize);
  log = rest.drop_front(names + record.contentSize);
  return event;
}

static FileRead::Kind kindOf(const watch::Record &record) {
  if (!record.exists)
    return FileRead::Absent;
  if (S_ISDIR(record.status.st_mode))
    return record.access == Access::List ? FileRead::Listing
                                         : FileRead::SomeFolder;
  if (record.access == Access::Load)
    return FileRead::Program;
  return record.access == Access::Read ? FileRead::Content : FileRead::SomeFile;
}

void Collector::add(const Event &event) {
  const auto &[record, path, content] = event;
  hasStarted |= record.access == Access::Start;
  if (record.access == Access::Clock)
    obstruct(text("{0} used the date or the time", who));
  if (record.access == Access::Write)
    written.insert(path);
  if (record.access == Access::Load && !StringRef(path).contains('/'))
    return obstruct(text("{0} searched for the library {1}", who, path));
  if (record.access == Access::Start || record.access >= Access::Write)
    return;

  Sighting sighting{{path, kindOf(record)}, identityOf(record.status)};
  if (sighting.file.kind == FileRead::Content) {
    if (!S_ISREG(record.status.st_mode))
      return obstruct(text("{0} read {1}, which is no plain file", who, path));
    sighting.isHashed = record.hasContent;
    if (record.hasContent)
      sighting.file.digest = Digest::of(content);
    else if (!watch::isSettled(record.status))
      obstruct(text("{0} is large, and has only just been written", path));
  }
  auto [place, isNew] = places.try_emplace(path, seen.files.size());
  if (isNew) {
    seen.files.push_back(std::move(sighting));
    return;
  }
  // Of a look and a reading, the reading counts.
  Sighting &earlier = seen.files[place->second];
  if ((earlier.file.kind == FileRead::Absent) == record.exists &&
      !written.contains(path))
    obstruct(text("{0} changed during the compile", path));
  else if (sighting.file.kind < earlier.file.kind)
    earlier = std::move(sighting);
}

Sightings Collector::finish() {
  // A hit would not write it. What is gone again was a temporary file.
  for (StringRef path : written.keys())
    if (llvm::sys::fs::exists(path))
      obstruct(text("{0} writes {1}", who, path));
  std::erase_if(seen.files, [&](const Sighting &sighting) {
    return written.contains(sighting.file.path);
  });
  return std::move(seen);
}

void Sightings::markNamedBy(std::string options) {
  if (options.empty())
    return;
  for (Sighting &sighting : files) {
    FileRead &file = sighting.file;
    if (file.kind != FileRead::Content || file.use != FileRead::Incidental ||
        !StringRef(options).contains(llvm::sys::path::filename(file.path)))
      continue;
    file.use = FileRead::Named;
    options +=
        llvm::expectedToOptional(readFile(file.path)).value_or(Blob()).str();
  }
}

llvm::Expected<FileWatch> FileWatch::create(const std::string &module) {
  FileWatch made;
  KILN_ASSIGN(made.log, createMemoryFile(watch::logHeading));
  struct stat status = {};
  if (::fcntl(made.log.get(), F_SETFL, O_APPEND) != 0 ||
      ::fstat(made.log.get(), &status) != 0)
    return fail("cannot create a file in memory: {0}", lastError());
  made.inode = status.st_ino;
  if (module.empty())
    return made;
  made.module = Descriptor(::open(module.c_str(), O_RDONLY | O_CLOEXEC));
  if (!made.module)
    return failIn(module, "cannot open this part of kiln: {0}", lastError());
  return made;
}

void FileWatch::attach(std::vector<int> &descriptors,
                       std::vector<std::string> &environment) const {
  // LD_PRELOAD has no way to write a path with a space or a colon.
  environment.push_back("LD_PRELOAD=" +
                        descriptorPath(static_cast<int>(descriptors.size())));
  descriptors.push_back(module.get());
  environment.push_back(
      text("{0}={1}:{2}", watch::logVariable, descriptors.size(), inode));
  descriptors.push_back(log.get());
}

Sightings FileWatch::take(StringRef who, StringRef folder) {
  std::string bytes = readAll(log.get()).value_or("");
  if (bytes != watch::logHeading && ::ftruncate(log.get(), 0) == 0)
    writeAll(log.get(), watch::logHeading);

  Collector collector(who);
  StringRef rest = bytes;
  bool isWhole = rest.consume_front(watch::logHeading);
  while (std::optional<Event> event =
             isWhole ? takeEvent(rest, folder) : std::nullopt)
    collector.add(*event);
  if (!isWhole || !rest.empty())
    collector.obstruct(text("the list of the files that {0} read is cut", who));
  if (module && !collector.hasStarted)
    collector.obstruct(text("kiln cannot see which files {0} reads; it may be "
                            "linked statically",
                            who));
  return collector.finish();
}

} // namespace kiln
