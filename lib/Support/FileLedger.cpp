#include "Support/FileLedger.h"

#include "Support/Destination.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/Hashing.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/Path.h"

#include <mutex>

using llvm::StringRef;

namespace kiln {

constexpr const char *readingNames[] = {"input",       "included file",
                                        "linked file", "replacement",
                                        "batch file",  "argument"};
constexpr const char *writingNames[] = {
    "the output",     "--keep-stages",  "the depfile", "the JSON report",
    "a saved buffer", "a JIT variable", "the dump"};

namespace {
/// Outside a batch, both are 0.
struct Owner {
  uint32_t line = 0;
  uint64_t text = 0;
};
struct Read {
  ReadAs role;
  uint32_t line;
};
struct Claim {
  WrittenAs role;
  Owner owner;
  /// The line has only announced it.
  bool isReserved = false;
};
using Inode = std::pair<uint64_t, uint64_t>;
} // namespace

struct FileLedger::Line {
  Owner owner;
  std::optional<Diagnostic> clash;
};

struct FileLedger::Entries {
  void look(const std::string &path, ReadAs role, Line &reader);
  const Read *readOf(const Destination &destination);

  std::mutex mutex;
  /// Most calls of the library write nothing, and then need not look at these.
  std::vector<std::pair<std::string, Read>> unexamined;
  llvm::DenseMap<Inode, Read> reads;
  llvm::StringMap<llvm::SmallVector<Claim, 1>> claims;
  /// The last parts of the claimed paths.
  llvm::StringSet<> names;
  bool takesStandardOutput = false;
};

/// Resolves the links of as much of the path as exists.
static std::string canonical(StringRef path) {
  StringRef folder = llvm::sys::path::parent_path(path);
  std::string real = realPath(folder.empty() ? "." : folder);
  llvm::SmallString<256> whole(
      joinPath(real.empty() && !folder.empty() ? canonical(folder) : real,
               llvm::sys::path::filename(path)));
  llvm::sys::path::remove_dots(whole, /*remove_dot_dot=*/true);
  return std::string(whole);
}

/// A file is replaced by its name, while a pipe is the same under any. Standard
/// output and standard error may well share a terminal.
static std::string keyOf(const Destination &destination) {
  const std::optional<struct stat> &status = destination.status;
  if (destination.isStream() && status && !S_ISCHR(status->st_mode))
    return text("{0}:{1}", status->st_dev, status->st_ino);
  return canonical(destination.path);
}

static std::string ofLine(uint32_t line, const Owner &own) {
  return line == own.line || line == 0 ? "" : text(" of line {0}", line);
}

void FileLedger::Entries::look(const std::string &path, ReadAs role,
                               Line &reader) {
  struct stat status = {};
  bool exists = ::lstat(path.c_str(), &status) == 0;
  bool isLink = exists && S_ISLNK(status.st_mode);
  if (isLink)
    exists = ::stat(path.c_str(), &status) == 0;
  if (exists && S_ISREG(status.st_mode))
    reads.try_emplace({status.st_dev, status.st_ino},
                      Read{role, reader.owner.line});
  if (reader.clash ||
      (!isLink && !names.contains(llvm::sys::path::filename(path))))
    return;
  for (const Claim &claim : claims.lookup(keyOf(Destination::of(path))))
    if (!claim.isReserved && claim.role != WrittenAs::Dump)
      reader.clash = {.message =
                          text("{0}{1} overwrites this {2}",
                               writingNames[static_cast<size_t>(claim.role)],
                               ofLine(claim.owner.line, reader.owner),
                               readingNames[static_cast<size_t>(role)]),
                      .file = path};
}

const Read *FileLedger::Entries::readOf(const Destination &destination) {
  for (const auto &[path, read] : std::exchange(unexamined, {})) {
    Line reader{{read.line}};
    look(path, read.role, reader);
  }
  const std::optional<struct stat> &status = destination.status;
  auto found =
      status ? reads.find({status->st_dev, status->st_ino}) : reads.end();
  return found == reads.end() ? nullptr : &found->second;
}

FileLedger::FileLedger()
    : entries(std::make_shared<Entries>()), line(std::make_shared<Line>()) {}

FileLedger FileLedger::forLine(uint32_t number, StringRef text) const {
  FileLedger view = *this;
  view.line =
      std::make_shared<Line>(Line{{number, llvm::hash_value(text.trim())}});
  return view;
}

void FileLedger::noteRead(StringRef path, ReadAs role) const {
  std::scoped_lock lock(entries->mutex);
  if (entries->claims.empty() && line->owner.line == 0)
    entries->unexamined.emplace_back(path, Read{role, 0});
  else
    entries->look(path.str(), role, *line);
}

void FileLedger::noteAllRead(llvm::ArrayRef<FileRead> files) const {
  for (const FileRead &file : files)
    if (file.kind <= FileRead::Program)
      noteRead(file.path, ReadAs::Included);
}

bool FileLedger::isRead(StringRef path) const {
  Destination destination = Destination::of(path);
  std::scoped_lock lock(entries->mutex);
  return entries->readOf(destination) != nullptr;
}

llvm::Error FileLedger::checkReads() const {
  std::scoped_lock lock(entries->mutex);
  return line->clash ? fail(*line->clash) : llvm::Error::success();
}

static bool areAtOdds(const Claim &earlier, const Claim &later) {
  if (earlier.role == WrittenAs::Dump && later.role == WrittenAs::Dump)
    return false;
  if (earlier.owner.line == later.owner.line)
    return !earlier.isReserved;
  return earlier.owner.text != later.owner.text;
}

static llvm::Error explainClash(StringRef path, const Claim &earlier,
                                const Claim &later) {
  std::string other = ofLine(earlier.owner.line, later.owner);
  if (earlier.role == WrittenAs::Output && later.role == WrittenAs::Output)
    return other.empty()
               ? failIn(path,
                        "two inputs would both be written here; rename one")
               : failIn(path,
                        "this is also the output{0}; give each line an "
                        "\"output\" of its own",
                        other);
  return failIn(path, "{0}{1} and {2} would both be written here",
                writingNames[static_cast<size_t>(earlier.role)], other,
                writingNames[static_cast<size_t>(later.role)]);
}

llvm::Error FileLedger::claim(StringRef path, WrittenAs role) const {
  KILN_TRY(checkReads());
  Destination destination = Destination::of(path);
  if (destination.isDiscarded())
    return llvm::Error::success();
  std::string key = keyOf(destination);
  Claim wanted{role, line->owner};
  std::scoped_lock lock(entries->mutex);
  // A dump leaves alone what is read.
  if (const Read *read = entries->readOf(destination);
      read && role != WrittenAs::Dump)
    return failIn(path, "{0} would overwrite this {1}{2}{3}",
                  writingNames[static_cast<size_t>(role)],
                  readingNames[static_cast<size_t>(read->role)],
                  ofLine(read->line, wanted.owner),
                  role <= WrittenAs::KeptStage && wanted.owner.line == 0
                      ? "; choose another with -o"
                      : "");
  auto &known = entries->claims[key];
  for (const Claim &earlier : known)
    if (areAtOdds(earlier, wanted))
      return explainClash(path, earlier, wanted);
  // No earlier claim is at odds with this one, so it can stand for them all.
  known = {wanted};
  entries->names.insert(llvm::sys::path::filename(destination.path));
  entries->takesStandardOutput |= destination.isStandardOutput();
  return llvm::Error::success();
}

void FileLedger::reserve(StringRef path) const {
  Destination destination = Destination::of(path);
  std::string key = keyOf(destination);
  std::scoped_lock lock(entries->mutex);
  // Of two with different texts, one is at odds with any line.
  auto &known = entries->claims[key];
  if (known.empty() ||
      (known.size() == 1 && known[0].owner.text != line->owner.text))
    known.push_back({WrittenAs::Output, line->owner, /*isReserved=*/true});
}

bool FileLedger::takesStandardOutput() const {
  std::scoped_lock lock(entries->mutex);
  return entries->takesStandardOutput;
}

} // namespace kiln
