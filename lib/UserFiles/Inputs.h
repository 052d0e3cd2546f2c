// Reading what a request names.
#pragma once

#include "Job/Request.h"
#include "UserFiles/Unit.h"

namespace kiln {

/// Reads `input` and recognises its format. `map` is for files that are only
/// looked at; a copy keeps a cache key true to what was compiled.
llvm::Expected<SourceFile>
readInput(const Input &input, llvm::StringRef language = "", bool map = false);

/// Notes the files that a request with these `options` names for reading.
void noteNamedFiles(llvm::ArrayRef<Input> inputs, const Options &options,
                    const FileLedger &files);

/// Reads files that `--link` or a target attribute names.
llvm::Expected<std::vector<SourceFile>>
readLinks(llvm::ArrayRef<std::string> paths);

/// The name of the module in a file that does not name it.
std::string moduleNameOf(llvm::StringRef path, const Target *target = nullptr);

/// Refuses options that `target` cannot have.
llvm::Error checkSettings(const Target &target, const Options &options);

} // namespace kiln
