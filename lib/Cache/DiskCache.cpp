#include "Cache/DiskCache.h"

#include "Cache/Entry.h"
#include "Support/FileTransaction.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

using llvm::StringRef;

namespace kiln {

// Scanning the folder after each store would make a batch quadratic. Instead
// writers append to this file, whose length then estimates the cache's size.
constexpr llvm::StringLiteral ledgerName = "kiln-size-estimate";
constexpr uint64_t ledgerUnit = 1024;
constexpr llvm::StringLiteral entryExtension = ".kiln";

namespace {
struct StoredFile {
  std::string path;
  uint64_t size;
  std::pair<time_t, long> lastUse;
  bool unfinished;
};
} // namespace

static bool isHex(StringRef name, size_t size) {
  return name.size() == size && llvm::all_of(name, llvm::isHexDigit);
}

/// Only names that kiln gives count, since the folder may hold other things.
static std::vector<StoredFile> listOwnFiles(StringRef folder) {
  std::vector<StoredFile> files;
  for (const std::string &shard : listFolder(folder)) {
    if (!isHex(shard, 2))
      continue;
    for (StringRef name : listFolder(joinPath(folder, shard))) {
      std::string path = joinPath(folder, shard + "/" + name);
      bool unfinished = name.starts_with(temporaryMark);
      bool entry = name.consume_back(entryExtension) && isHex(name, 64) &&
                   name.starts_with(shard);
      struct stat status = {};
      if ((entry || unfinished) && ::lstat(path.c_str(), &status) == 0 &&
          S_ISREG(status.st_mode))
        files.push_back({std::move(path),
                         static_cast<uint64_t>(status.st_size),
                         {status.st_mtim.tv_sec, status.st_mtim.tv_nsec},
                         unfinished});
    }
  }
  return files;
}

std::string DiskCache::pathOf(const Digest &key) const {
  std::string name = key.hex();
  return joinPath(folder, name.substr(0, 2) + "/" + name + entryExtension);
}

std::optional<Blob> DiskCache::lookup(const Digest &key) const {
  std::optional<Blob> entry = llvm::expectedToOptional(readFile(pathOf(key)));
  std::optional<Blob> value = entry ? openEntry(key, *entry) : std::nullopt;
  if (value)
    touch(key);
  return value;
}

void DiskCache::touch(const Digest &key) const {
  ::utimensat(AT_FDCWD, pathOf(key).c_str(), nullptr, 0);
}

llvm::Error DiskCache::store(const Digest &key, const Blob &value) const {
  std::string path = pathOf(key);
  Blob entry(sealEntry(key, value));
  KILN_TRY(createFolders(llvm::sys::path::parent_path(path)));
  KILN_TRY(writeFile(path, entry));
  if (recordGrowth(entry.size()))
    return llvm::Error::success();
  // Leaving room keeps scans rare.
  return shrinkTo(sizeLimit / 10 * 9).takeError();
}

/// Returns whether the cache is known to be within its limit.
bool DiskCache::recordGrowth(uint64_t bytes) const {
  Descriptor ledger(::open(joinPath(folder, ledgerName).c_str(),
                           O_WRONLY | O_APPEND | O_CLOEXEC | O_NOFOLLOW));
  struct stat status = {};
  return ledger &&
         writeAll(ledger.get(),
                  std::string(llvm::divideCeil(bytes, ledgerUnit), '\0')) &&
         ::fstat(ledger.get(), &status) == 0 &&
         status.st_size * ledgerUnit <= sizeLimit;
}

DiskCache::Usage DiskCache::usage() const {
  Usage usage;
  for (const StoredFile &file : listOwnFiles(folder)) {
    usage.entries += file.unfinished ? 0 : 1;
    usage.bytes += file.size;
  }
  return usage;
}

llvm::Expected<DiskCache::Usage> DiskCache::shrinkTo(uint64_t size) const {
  constexpr time_t longestWrite = 3600;
  std::vector<StoredFile> files = listOwnFiles(folder);
  llvm::sort(files, [](const StoredFile &left, const StoredFile &right) {
    return left.lastUse < right.lastUse;
  });
  uint64_t total = 0;
  for (const StoredFile &file : files)
    total += file.unfinished ? 0 : file.size;

  Usage deleted;
  for (const StoredFile &file : files) {
    if (file.unfinished ? file.lastUse.first > ::time(nullptr) - longestWrite
                        : total <= size)
      continue;
    if (::unlink(file.path.c_str()) != 0 && errno != ENOENT)
      return failIn(file.path, "cannot delete: {0}", lastError());
    deleted.bytes += file.size;
    if (!file.unfinished) {
      ++deleted.entries;
      total -= file.size;
    }
  }
  Descriptor ledger(::open(joinPath(folder, ledgerName).c_str(),
                           O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666));
  // Without a ledger, each store scans: slower, but still right.
  std::ignore = ::ftruncate(
      ledger.get(), static_cast<off_t>(llvm::divideCeil(total, ledgerUnit)));
  return deleted;
}

} // namespace kiln
