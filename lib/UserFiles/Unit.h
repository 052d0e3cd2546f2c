#pragma once

#include "Job/Report.h"

namespace kiln {

/// A file of the user's, with the name that messages give it.
struct SourceFile {
  std::string name;
  Artifact content;
  /// Another program can read the same text at `name`.
  bool isPlainFile = false;
  /// Where the text starts in that file.
  size_t textOffset = 0;
};

/// One module for one target, ready for the stages.
struct Unit {
  std::string module;
  Target target;
  SourceFile source;
  /// The request's options, over those that the input asks for.
  Options options;
  /// The source, or what a front end made of it.
  Artifact code;
  std::vector<SourceFile> links;

  // From the front end, if there was one.
  bool frontEndCached = true;
  std::vector<Timing> frontEndTimings;
  std::vector<std::string> frontEndSavings;
  std::string frontEndLog;
  /// For MLIR.
  PlaceInMlir place;
  /// For HIP and CUDA: what ties it to its host code.
  std::string sourceHash;
  std::vector<FileRead> frontEndFiles;
  /// "MODULE-HASH/TARGET", if the request dumps or replaces.
  std::string dumpPath;
  /// That is the name which an earlier release gave the folder.
  bool hasFormerName = false;

  Stage firstStage() const { return infoOf(code.format).stage; }
};

/// Stages for one folder of a dump.
struct DumpedStages {
  /// Within the unit's folder; empty for that itself.
  std::string part;
  std::vector<StageProduct> products;
  /// What made the part.
  std::optional<SplitRules> rules;
};

/// A job that assembles a file of the user's.
struct UsersAssembly {
  std::string name;
  Job job;
};

/// What became of a unit.
struct BuiltUnit {
  ModuleReport report;
  std::vector<Diagnostic> diagnostics;
  /// Those that were asked for, in the order of the stages.
  std::vector<StageProduct> products;
  /// The replacements that were used or already reported.
  std::vector<std::string> settledReplacements;
  std::vector<FileRead> filesRead;
  /// As in `Compiled`.
  bool isForAnotherModule = false;
  PassTrace passes;
  std::vector<Finding> findings;
  CodeShape shape;
  /// The files of the user's that were assembled.
  std::vector<UsersAssembly> assemblies;
  // These are written once the request knows all that it reads.
  std::vector<DumpedStages> dumps;
  /// By the path that a JIT variable names.
  std::vector<std::pair<std::string, Blob>> irFiles;

  bool failed() const { return hasError(diagnostics); }
};

/// Gives a worker's diagnostic the name of the file that it is about, and a
/// line in that file.
void attribute(Diagnostic &diagnostic, const SourceFile &input,
               llvm::ArrayRef<SourceFile> links = {},
               const SourceFile *replacement = nullptr);

} // namespace kiln
