#include "Compile/DumpFolder.h"

#include "Support/Files.h"
#include "Support/Json.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using llvm::StringRef;

namespace kiln {

constexpr llvm::StringLiteral recordName = ".kiln-dump.json";
constexpr int64_t recordVersion = 1;

std::string dumpPathOf(const Unit &unit) {
  return text("{0}-{1}/{2}", unit.module,
              Digest::of(unit.source.content.bytes.str().str() + unit.authored)
                  .hex()
                  .substr(0, 8),
              unit.target.id());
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

llvm::Expected<DumpFolder> DumpFolder::open(std::string path) {
  DumpFolder folder(std::move(path));
  std::string recordPath = joinPath(folder.path, recordName);
  if (!llvm::sys::fs::exists(recordPath))
    return folder;
  KILN_ASSIGN(Blob bytes, readFile(recordPath));
  auto record = llvm::expectedToOptional(parseJson(normalizeText(bytes).str()));
  const llvm::json::Object *root = record ? record->getAsObject() : nullptr;
  if (root && root->getInteger("version") > recordVersion)
    return failIn(recordPath, "the dump was made by a later release of kiln");
  llvm::json::Path::Root ignored;
  const llvm::json::Value *files = root ? root->get("files") : nullptr;
  if (!files || !llvm::json::fromJSON(*files, folder.hashes, ignored))
    return failIn(recordPath, "the record is damaged; delete it, and every "
                              "file in its folder counts as edited");
  folder.rules = root->getInteger("split").value_or(1) == 1
                     ? SplitRules::First
                     : SplitRules::Current;
  return folder;
}

std::vector<std::string> DumpFolder::editedFiles() const {
  std::vector<std::string> edited;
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
  return edited;
}

llvm::Error DumpFolder::writeRecord() const {
  llvm::json::Object files;
  for (const auto &[name, known] : hashes)
    files[name] = known;
  llvm::json::Value record = llvm::json::Object{{"version", recordVersion},
                                                {"files", std::move(files)}};
  if (rules == SplitRules::Current)
    (*record.getAsObject())["split"] = static_cast<int>(*rules);
  return writeFile(joinPath(path, recordName), Blob(text("{0:2}\n", record)));
}

llvm::Expected<std::vector<std::string>>
DumpFolder::write(llvm::ArrayRef<StageProduct> products,
                  std::optional<SplitRules> madeBy) {
  KILN_TRY(createFolders(path));
  std::vector<std::string> edited = editedFiles();
  if (edited.empty() || !rules)
    rules = madeBy;
  std::vector<std::string> kept;
  std::vector<std::string> written;
  FileTransaction files;
  for (const auto &[stage, artifact] : products) {
    std::string name =
        text("{0}-{1}{2}", static_cast<int>(stage) + 1, stageName(stage),
             infoOf(artifact.format).extension);
    std::string file = joinPath(path, name);
    if (llvm::is_contained(edited, file)) {
      kept.push_back(file);
      continue;
    }
    KILN_TRY(files.add(file, artifact.bytes));
    hashes[name].push_back(Digest::of(artifact.bytes.str()).hex());
    written.push_back(name);
  }
  // While the files change, the record lists old and new. Otherwise, being
  // killed would leave a file of kiln's that passes for an edit.
  KILN_TRY(writeRecord());
  KILN_TRY(files.commit());
  for (const std::string &name : written)
    hashes[name] = {hashes[name].back()};
  KILN_TRY(writeRecord());
  return kept;
}

} // namespace kiln
