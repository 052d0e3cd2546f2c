#include "Compile/DumpFolder.h"

#include "Support/FileTransaction.h"
#include "Support/Json.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <fcntl.h>
#include <sys/file.h>

using llvm::StringRef;

namespace kiln {

constexpr llvm::StringLiteral lockName = ".kiln-dump.lock";
constexpr int64_t recordVersion = 1;
constexpr int64_t currentNaming = 2;

std::string dumpFileName(const StageProduct &product) {
  return text("{0}-{1}{2}", static_cast<int>(product.stage) + 1,
              stageName(product.stage),
              infoOf(product.artifact.format).extension);
}

bool hasStageExtension(StringRef name) {
  return !name.starts_with(".") &&
         llvm::is_contained<StringRef>(
             {".ll", ".bc", ".s", ".ptx", ".o", ".hsaco", ".co", ".cubin"},
             llvm::sys::path::extension(name).lower());
}

std::optional<Stage> stageOfDumpFile(StringRef name) {
  StringRef stem = llvm::sys::path::stem(name).drop_while(llvm::isDigit);
  stem.consume_front("-");
  return parseStage(stem);
}

/// Null if the file cannot be opened. A file system without locks has none.
static std::unique_ptr<PrivateDescriptor> takeLock(StringRef folder,
                                                   bool toWrite) {
  Descriptor file(::open(joinPath(folder, lockName).c_str(),
                         O_CLOEXEC | (toWrite ? O_RDWR | O_CREAT : O_RDONLY),
                         0666));
  if (!file)
    return nullptr;
  auto lock = std::make_unique<PrivateDescriptor>(std::move(file));
  llvm::sys::RetryAfterSignal(-1, ::flock, lock->get(),
                              toWrite ? LOCK_EX : LOCK_SH);
  return lock;
}

llvm::Expected<DumpFolder> DumpFolder::open(std::string path) {
  std::unique_ptr<PrivateDescriptor> lock = takeLock(path, /*toWrite=*/false);
  DumpFolder folder(path);
  KILN_TRY(folder.read());
  if (lock)
    return folder;
  // The folder's first writer may have come meanwhile.
  lock = takeLock(path, /*toWrite=*/false);
  if (lock) {
    folder = DumpFolder(std::move(path));
    KILN_TRY(folder.read());
  }
  return folder;
}

llvm::Expected<DumpFolder> DumpFolder::openToWrite(std::string path) {
  KILN_TRY(createFolders(path));
  DumpFolder folder(std::move(path));
  folder.lock = takeLock(folder.path, /*toWrite=*/true);
  if (!folder.lock)
    return failIn(folder.path, "cannot write: {0}", lastError());
  KILN_TRY(folder.read());
  return folder;
}

llvm::Error DumpFolder::readRecord() {
  std::string recordPath = joinPath(path, dumpRecordName);
  if (!llvm::sys::fs::exists(recordPath))
    return llvm::Error::success();
  KILN_ASSIGN(Blob bytes, readFile(recordPath));
  auto record = llvm::expectedToOptional(parseJson(decodeText(bytes).str()));
  const llvm::json::Object *root = record ? record->getAsObject() : nullptr;
  if (root && root->getInteger("version") > recordVersion)
    return failIn(recordPath, "the dump was made by a later release of kiln");
  llvm::json::Path::Root ignored;
  const llvm::json::Value *files = root ? root->get("files") : nullptr;
  if (!files || !llvm::json::fromJSON(*files, hashes, ignored))
    return failIn(recordPath, "the record is damaged; delete it, and every "
                              "file in its folder counts as edited");
  rules = root->getInteger("split").value_or(1) == 1 ? SplitRules::First
                                                     : SplitRules::Current;
  hasFormerName = !root->get("naming");
  return llvm::Error::success();
}

llvm::Error DumpFolder::read() {
  KILN_TRY(readRecord());
  for (const std::string &name : listFolder(path)) {
    std::string file = joinPath(path, name);
    if (!hasStageExtension(name) || !llvm::sys::fs::is_regular_file(file))
      continue;
    auto known = hashes.find(name);
    auto bytes = known == hashes.end()
                     ? std::nullopt
                     : llvm::expectedToOptional(readFile(file));
    if (!bytes ||
        !llvm::is_contained(known->second, Digest::of(bytes->str()).hex()))
      edited.push_back(std::move(file));
  }
  return llvm::Error::success();
}

llvm::Error DumpFolder::writeRecord() const {
  llvm::json::Object files;
  for (const auto &[name, known] : hashes)
    files[name] = known;
  llvm::json::Value record = llvm::json::Object{{"version", recordVersion},
                                                {"files", std::move(files)}};
  if (!hasFormerName)
    (*record.getAsObject())["naming"] = currentNaming;
  if (rules == SplitRules::Current)
    (*record.getAsObject())["split"] = static_cast<int>(*rules);
  return writeFile(joinPath(path, dumpRecordName),
                   Blob(text("{0:2}\n", record)));
}

llvm::Expected<std::vector<std::string>>
DumpFolder::write(const DumpedStages &stages, const FileLedger &files) {
  if (edited.empty() || !rules)
    rules = stages.rules;
  std::vector<std::string> kept;
  std::vector<std::string> written;
  FileTransaction transaction;
  for (const StageProduct &product : stages.products) {
    std::string name = dumpFileName(product);
    std::string file = joinPath(path, name);
    if (llvm::is_contained(edited, file)) {
      kept.push_back(file);
    } else if (!files.isRead(file)) {
      KILN_TRY(transaction.add(file, product.artifact.bytes));
      hashes[name].push_back(Digest::of(product.artifact.bytes.str()).hex());
      written.push_back(name);
    }
  }
  // While the files change, the record lists old and new. Otherwise, being
  // killed would leave a file of kiln's that passes for an edit.
  KILN_TRY(writeRecord());
  KILN_TRY(transaction.commit());
  for (const std::string &name : written)
    hashes[name] = {hashes[name].back()};
  KILN_TRY(writeRecord());
  return kept;
}

} // namespace kiln
