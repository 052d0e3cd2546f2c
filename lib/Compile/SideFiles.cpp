#include "Compile/SideFiles.h"

#include "Compile/DumpFolder.h"
#include "Support/FileTransaction.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using llvm::StringRef;

namespace kiln {

constexpr llvm::StringLiteral reportName = "report.json";

static std::string folderOf(const Unit &unit, StringRef part = "") {
  std::string folder = joinPath(unit.options.text(Option::Dump), unit.dumpPath);
  return part.empty() ? folder : joinPath(folder, part);
}

static bool isAmong(llvm::ArrayRef<std::string> paths, StringRef file) {
  return llvm::any_of(paths, [&](const std::string &path) {
    return llvm::sys::fs::equivalent(path, file);
  });
}

llvm::Error claimSideFiles(const Context &context, const Unit &unit,
                           BuiltUnit &built) {
  for (const DumpedStages &stages : built.dumps) {
    std::vector<std::string> names = {dumpRecordName.str(), reportName.str()};
    llvm::transform(stages.products, std::back_inserter(names), dumpFileName);
    for (const std::string &name : names)
      KILN_TRY(context.files.claim(joinPath(folderOf(unit, stages.part), name),
                                   WrittenAs::Dump));
  }
  std::erase_if(built.irFiles, [&](const auto &file) {
    std::vector<Diagnostic> refusal;
    takeDiagnostics(context.files.claim(file.first, WrittenAs::JitVariable),
                    refusal);
    if (refusal.empty())
      return false;
    built.diagnostics.push_back(
        {Severity::Warning,
         "not written, because " +
             (isAmong(built.settledReplacements, file.first)
                  ? "it is the replacement"
                  : refusal[0].message),
         file.first});
    return true;
  });
  return llvm::Error::success();
}

static llvm::Error writeStages(const Context &context, const Unit &unit,
                               DumpFolder &folder, const DumpedStages &stages,
                               BuiltUnit &built) {
  folder.hasFormerName = unit.hasFormerName;
  KILN_ASSIGN(std::vector<std::string> kept,
              folder.write(stages, context.files));
  for (const std::string &file : kept)
    if (!isAmong(built.settledReplacements, file))
      built.diagnostics.push_back(
          {Severity::Warning,
           text("this edited file is kept, but not used; --replace {0} uses it",
                unit.options.text(Option::Dump)),
           file});
  return llvm::Error::success();
}

/// The unit's folder stays locked throughout, so that its stages, its parts and
/// its report are all of one job.
static llvm::Error writeDump(const Context &context, const Unit &unit,
                             BuiltUnit &built) {
  KILN_ASSIGN(DumpFolder whole, DumpFolder::openToWrite(folderOf(unit)));
  for (const DumpedStages &stages : built.dumps) {
    if (stages.part.empty()) {
      KILN_TRY(writeStages(context, unit, whole, stages, built));
      continue;
    }
    KILN_ASSIGN(DumpFolder part,
                DumpFolder::openToWrite(folderOf(unit, stages.part)));
    KILN_TRY(writeStages(context, unit, part, stages, built));
  }
  return writeFile(joinPath(folderOf(unit), reportName),
                   Blob(toJson({built.diagnostics, {built.report}})));
}

llvm::Error writeSideFiles(const Context &context, const Unit &unit,
                           BuiltUnit &built) {
  if (!built.dumps.empty())
    KILN_TRY(writeDump(context, unit, built));
  for (const auto &[path, bytes] : built.irFiles) {
    KILN_TRY(createFolders(llvm::sys::path::parent_path(path)));
    KILN_TRY(writeFile(path, bytes));
  }
  return llvm::Error::success();
}

} // namespace kiln
