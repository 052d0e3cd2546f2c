// What a check of machine code has found, or could not judge.
#pragma once

#include "Support/Diagnostic.h"

#include <optional>

namespace kiln {

/// A place in an object, which has no addresses yet.
struct SymbolOffset {
  std::string symbol;
  uint64_t offset = 0;
};

struct Finding {
  enum Kind : uint8_t {
    Wait,
    Hazard,
    Descriptor,
    OutOfBounds,
    Barrier,
    Race,
    Uninitialized,
    Mismatch,
    Trap,
    Unchecked
  };
  struct Place {
    /// "line 12", "k.inc:12" or "0x1a40", for a message about the file `own`.
    std::string describe(llvm::StringRef own) const;

    /// Unset for what concerns a whole kernel or image.
    std::optional<uint64_t> address;
    std::string instruction;
    /// Empty and 0 if they are not known.
    std::string file;
    uint32_t line = 0;
    SymbolOffset inObject;
  };

  /// As the report has it.
  llvm::StringRef kindName() const;
  std::string message() const;
  std::vector<Place *> places();

  Kind kind = Unchecked;
  /// The message up to the first related instruction, and from after it.
  std::string opening, closing;
  std::string kernel, target;
  Place place;
  std::vector<Place> related;
  /// The lines that cure it, and the instruction that they go before.
  std::vector<std::string> insert;
  Place insertBefore;
  /// Of two such cures at one place, the stronger does for both.
  uint32_t strength = 0;
  uint64_t count = 1;
};

/// A warning or an error, or a note for what is unchecked. `input` is the file
/// that it is about if it has no line.
Diagnostic diagnose(const Finding &finding, llvm::StringRef input,
                    Severity severity);

} // namespace kiln
