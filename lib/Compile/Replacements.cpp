#include "Compile/Replacements.h"

#include "Binary/Detect.h"
#include "Compile/DumpFolder.h"
#include "Support/Files.h"
#include "Support/Text.h"
#include "UserFiles/Inputs.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

namespace fs = llvm::sys::fs;
using llvm::StringRef;

namespace kiln {

static llvm::Expected<StageFile> readStageFile(Stage stage,
                                               const std::string &path) {
  KILN_ASSIGN(SourceFile file, readInput({path}));
  Format format = file.content.format;
  bool fits =
      stage < Stage::Asm ? isLlvm(format) : infoOf(format).stage == stage;
  if (!fits)
    return failIn(path, "this is {0}, which cannot replace the stage '{1}'",
                  infoOf(format).description, stageName(stage));
  return StageFile{stage, std::move(file)};
}

void noteReplacement(const StageFile &file, const Unit &unit,
                     BuiltUnit &built) {
  built.report.replaced.push_back({file.stage, file.file.name});
  built.diagnostics.push_back(
      {Severity::Note,
       text("replaces the stage '{0}' of {1} for {2}", stageName(file.stage),
            unit.module, unit.target.id()),
       file.file.name});
}

llvm::Error Replacements::add(Stage stage, const std::string &path) {
  KILN_ASSIGN(StageFile file, readStageFile(stage, path));
  file.loose = true;
  files.push_back(std::move(file));
  return llvm::Error::success();
}

llvm::Expected<Replacements> Replacements::read(const Options &options) {
  Replacements all;
  all.strict = options.flag(Option::StrictReplace);
  for (const std::string &value : options.list(Option::Replace)) {
    auto [name, path] = StringRef(value).split('=');
    std::optional<Stage> stage = parseStage(name);
    if (stage && !path.empty()) {
      KILN_TRY(all.add(*stage, path.str()));
    } else if (fs::is_directory(value) || value == options.text(Option::Dump)) {
      // On a first run, the dump is yet to be made.
      if (!llvm::is_contained(all.folders, value))
        all.folders.push_back(value);
    } else if (!path.empty() && !name.contains('/')) {
      return wrongUsage("unknown stage '{0}' in --replace; choose ir, linked, "
                        "optimized, asm, object or binary",
                        printable(name));
    } else {
      return failIn(value, "--replace needs a dump's folder, or STAGE=FILE for "
                           "one file, and this is no folder");
    }
  }
  return all;
}

std::optional<Target> targetNamedBy(const Artifact &code) {
  if (code.format != Format::LlvmText)
    return llvm::expectedToOptional(declaredTarget(code))
        .value_or(std::nullopt);
  // Dumped IR names its chip on each function.
  return llvm::expectedToOptional(Target::parse(
      code.bytes.str().split("\"target-cpu\"=\"").second.split('"').first));
}

static bool isForAnotherTarget(const Artifact &code, const Target &target) {
  std::optional<Target> named = targetNamedBy(code);
  if (!named)
    return infoOf(code.format).vendor.value_or(target.vendor()) !=
           target.vendor();
  return code.format == Format::LlvmText
             ? named->chip() != target.chip()
             : !canBuildAs(code.format, *named, target);
}

llvm::Expected<std::vector<StageFile>>
Replacements::candidates(const Query &query, const FileLedger &ledger) const {
  auto isReached = [&](Stage stage) {
    return stage >= query.first && stage <= query.last &&
           stageFormat(stage, query.target.vendor()) != Format::Unknown;
  };
  std::vector<StageFile> found;
  for (const std::string &root : folders) {
    KILN_ASSIGN(auto folder, DumpFolder::open(joinPath(root, query.dumpPath)));
    for (const std::string &path : folder.editedFiles())
      ledger.noteRead(path, ReadAs::Replacement);
    for (const std::string &path : folder.editedFiles())
      if (auto stage = stageOfDumpFile(path); stage && isReached(*stage)) {
        KILN_ASSIGN(found.emplace_back(), readStageFile(*stage, path));
      }
  }
  for (const StageFile &file : files)
    if (query.takesLooseFiles && isReached(file.stage) &&
        !(query.oneOfSeveralTargets &&
          isForAnotherTarget(file.file.content, query.target)))
      found.push_back(file);
  return found;
}

llvm::Expected<std::optional<StageFile>>
Replacements::choose(const Query &query, const FileLedger &ledger,
                     BuiltUnit &built) const {
  KILN_ASSIGN(std::vector<StageFile> found, candidates(query, ledger));
  if (found.empty())
    return std::nullopt;
  llvm::stable_sort(found, [](const StageFile &left, const StageFile &right) {
    return std::pair(left.stage, left.loose) <
           std::pair(right.stage, right.loose);
  });
  const StageFile &winner = found.back();
  for (const StageFile &hidden : llvm::drop_end(found)) {
    if (fs::equivalent(hidden.file.name, winner.file.name) &&
        hidden.stage == winner.stage) {
      built.settledReplacements.push_back(hidden.file.name);
      continue;
    }
    if (hidden.stage == winner.stage && hidden.loose == winner.loose)
      return failIn(hidden.file.name,
                    "{0} replaces the stage '{1}' too; keep one",
                    winner.file.name, stageName(winner.stage));
    built.diagnostics.push_back(
        {strict ? Severity::Error : Severity::Warning,
         text("this replacement is not used, because {0} hides it",
              winner.file.name),
         hidden.file.name});
    built.settledReplacements.push_back(hidden.file.name);
  }
  if (infoOf(winner.file.content.format)
          .vendor.value_or(query.target.vendor()) != query.target.vendor())
    return failIn(winner.file.name, "this is {0}, but the target is {1}",
                  infoOf(winner.file.content.format).description,
                  query.target.id());
  return winner;
}

bool Replacements::hasEdits(const std::string &dumpPath,
                            bool onlyFormer) const {
  for (const std::string &root : folders) {
    std::vector<std::string> places = {joinPath(root, dumpPath)};
    for (const std::string &name : listFolder(places[0]))
      if (std::string part = joinPath(places[0], name); fs::is_directory(part))
        places.push_back(std::move(part));
    for (std::string &place : places)
      // Choosing a file then reports a record that cannot be read.
      if (auto folder = llvm::expectedToOptional(DumpFolder::open(place));
          !folder || (!folder->editedFiles().empty() &&
                      (!onlyFormer || folder->hasFormerName)))
        return true;
  }
  return false;
}

bool Replacements::hasFolderFor(const std::string &module) const {
  return llvm::any_of(folders, [&](const std::string &root) {
    return llvm::any_of(listFolder(root), [&](StringRef name) {
      return name.rsplit('-').first == module;
    });
  });
}

SplitRules Replacements::splitRulesOf(const std::string &dumpPath) const {
  for (const std::string &root : folders) {
    std::string module = joinPath(root, dumpPath);
    for (const std::string &name : listFolder(module))
      // Choosing a part's file reports a record that cannot be read.
      if (auto part = llvm::expectedToOptional(
              DumpFolder::open(joinPath(module, name)));
          part && part->splitRules() == SplitRules::First &&
          !part->editedFiles().empty())
        return SplitRules::First;
  }
  return SplitRules::Current;
}

/// Also finds files that are misplaced, which are the likeliest to go unused.
static void collectEdits(const std::string &folder, unsigned depth,
                         std::vector<std::string> &edits, Result &result) {
  llvm::Expected<DumpFolder> dump = DumpFolder::open(folder);
  if (dump)
    llvm::append_range(edits, dump->editedFiles());
  else
    result.warn(llvm::toString(dump.takeError()));
  for (const std::string &name :
       depth ? listFolder(folder) : std::vector<std::string>())
    if (std::string path = joinPath(folder, name);
        !name.starts_with(".") && fs::is_directory(path))
      collectEdits(path, depth - 1, edits, result);
}

static Diagnostic notUsed(const std::string &path, bool isError,
                          StringRef reason) {
  return {isError ? Severity::Error : Severity::Warning,
          ("this replacement is not used: " + reason).str(), path};
}

void Replacements::reportUnusedFiles(const std::set<std::string> &settled,
                                     Result &result) const {
  for (const StageFile &file : files)
    if (!settled.contains(file.file.name))
      result.add(
          notUsed(file.file.name, strict,
                  text("no module that it fits goes through the stage '{0}'",
                       stageName(file.stage))));
}

void Replacements::reportUnused(const std::set<std::string> &settled,
                                const std::set<std::string> &modules,
                                Scope scope, Result &result) const {
  auto report = [&](const std::string &path, bool counts, StringRef reason) {
    if (!settled.contains(path))
      result.add(notUsed(path, strict && counts, reason));
  };
  if (scope != Scope::BuildStep)
    reportUnusedFiles(settled, result);

  // MODULE-HASH, TARGET, and the part of a split module.
  constexpr unsigned depth = 3;
  for (const std::string &root : folders) {
    std::vector<std::string> edits;
    collectEdits(root, depth, edits, result);
    for (const std::string &path : edits) {
      StringRef top = StringRef(path).substr(root.size()).ltrim('/');
      std::string module = top.split('/').first.rsplit('-').first.str();
      if (top.count('/') < 2 || !stageOfDumpFile(path))
        report(path, true, "its path is not MODULE-HASH/TARGET/N-STAGE.EXT");
      else if (modules.contains(module))
        report(path, true,
               text("it is for another version of the input of '{0}', or for a "
                    "target or stage that is not built",
                    module));
      else if (scope != Scope::BuildStep)
        report(path, scope == Scope::Whole,
               text("no module is named '{0}'", module));
    }
  }
}

} // namespace kiln
