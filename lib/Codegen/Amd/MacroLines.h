#pragma once

#include "llvm/ADT/DenseMap.h"
#include "llvm/MC/MCParser/MCAsmParser.h"
#include "llvm/Support/SourceMgr.h"

namespace kiln {

/// Finds the line in a macro's body, or in that of `.rept` or `.irp`, that a
/// line of its expansion comes from.
class MacroLines {
public:
  /// A line of a file, as a distance from a place in it.
  struct Origin {
    llvm::SMLoc from;
    uint32_t linesAfter = 0;
  };

  explicit MacroLines(llvm::MCAsmParser &parser) : parser(parser) {}

  /// `location` is in `buffer`, which is being read. `from` is
  /// invalid for a macro that another macro defined.
  Origin originOf(llvm::SMLoc location, unsigned buffer);
  /// For the places of the notes that the parser makes.
  void hear(llvm::SMLoc location) { heard.push_back(location); }

private:
  struct Body {
    Origin start;
    /// 0 unless it is repeated.
    uint32_t lines = 0;
  };
  Origin originIn(llvm::SMLoc location, unsigned buffer,
                  llvm::ArrayRef<llvm::SMLoc> uses);

  llvm::MCAsmParser &parser;
  std::vector<llvm::SMLoc> heard;
  llvm::DenseMap<unsigned, Body> bodies;
};

inline bool isExpansion(const llvm::MemoryBuffer &buffer) {
  return buffer.getBufferIdentifier() == "<instantiation>";
}

} // namespace kiln
