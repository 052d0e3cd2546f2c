// Which file takes the place of which stage.
#pragma once

#include "Job/Request.h"
#include "UserFiles/Unit.h"

#include <set>

namespace kiln {

struct StageFile {
  Stage stage;
  SourceFile file;
  /// It was named for the request as a whole, not found in a unit's folder.
  bool loose = false;
};

/// The target that assembly, a binary or textual IR is tied to, if any.
std::optional<Target> targetNamedBy(const Artifact &code);

/// Records in `built` that `file` took the place of a stage of `unit`.
void noteReplacement(const StageFile &file, const Unit &unit, BuiltUnit &built);

class Replacements {
public:
  /// Checks the `replace` option and reads its STAGE=FILE values.
  static llvm::Expected<Replacements> read(const Options &options);

  /// As the value STAGE=FILE does.
  llvm::Error add(Stage stage, const std::string &path);

  bool empty() const { return folders.empty() && files.empty(); }
  bool hasFolders() const { return !folders.empty(); }
  /// Whether a dump has an edited file there, or in a part below. With
  /// `onlyFormer`, a folder that a later release than the first named does not
  /// count.
  bool hasEdits(const std::string &dumpPath, bool onlyFormer = false) const;
  /// Whether a dump has some version of `module`.
  bool hasFolderFor(const std::string &module) const;

  struct Query {
    /// The folder within a dump.
    std::string dumpPath;
    Target target;
    Stage first;
    Stage last;
    /// STAGE=FILE values are for whole modules, not the parts of a split one.
    bool takesLooseFiles;
    /// A file for another target is then not an error.
    bool oneOfSeveralTargets;
  };
  /// The latest stage's file. Earlier ones that it hides get a warning in
  /// `built`.
  llvm::Expected<std::optional<StageFile>>
  choose(const Query &query, const FileLedger &ledger, BuiltUnit &built) const;

  /// Those that the edited parts of a split module were made by.
  SplitRules splitRulesOf(const std::string &dumpPath) const;

  /// Reports each replacement that is not among `settled`. Edits for modules
  /// other than `modules` count against `strict-replace` only for the whole of
  /// the work, and are no concern of a build's step.
  void reportUnused(const std::set<std::string> &settled,
                    const std::set<std::string> &modules, Scope scope,
                    Result &result) const;
  /// The same for those given as STAGE=FILE, which `reportUnused` leaves out
  /// for a build's step: another of its targets may want them.
  void reportUnusedFiles(const std::set<std::string> &settled,
                         Result &result) const;

private:
  llvm::Expected<std::vector<StageFile>>
  candidates(const Query &query, const FileLedger &ledger) const;

  std::vector<std::string> folders;
  std::vector<StageFile> files;
  bool strict = false;
};

} // namespace kiln
