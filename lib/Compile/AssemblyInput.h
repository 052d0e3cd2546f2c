// What AMD assembly needs before a worker can take it.
#pragma once

#include "JobRunner/Context.h"
#include "UserFiles/Unit.h"

namespace kiln {

/// Whether `file` is assembly that goes through the C preprocessor.
bool isPreprocessed(const SourceFile &file, const Options &options);

/// `code` is the job's copy of `file`, its input or its replacement. Runs the
/// preprocessor on it if it asks for that, and gives the job the folders and
/// defines that it may use.
llvm::Error prepareAssembly(const Context &context, const Unit &unit,
                            const SourceFile &file, Artifact &code,
                            CompileTask &task, BuiltUnit &built);

/// Moves a diagnostic about the job's preprocessed assembly to the line that
/// the user wrote.
void pointAtUsersLine(Diagnostic &diagnostic, const Job &job);

} // namespace kiln
