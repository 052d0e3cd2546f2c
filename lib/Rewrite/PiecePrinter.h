#pragma once

#include "Rewrite/Labels.h"

namespace kiln::rewrite {

/// The directives that give a symbol its binding, visibility and type.
std::string declarationOf(const Symbol &symbol);

/// Appends `bytes` as strings, words and runs.
void printData(std::string &out, llvm::StringRef bytes);

/// Text to put at some offset of a piece.
struct Insert {
  std::string text;
  /// How many of the piece's bytes it stands for.
  uint64_t size = 0;
};

/// Appends a piece, with its symbols and labels. `code` are its instructions.
void printPiece(std::string &out, const MovableCode &program, size_t piece,
                const Labels &labels,
                llvm::ArrayRef<const SpelledInstruction *> code,
                const std::map<uint64_t, Insert> &descriptors);

} // namespace kiln::rewrite
