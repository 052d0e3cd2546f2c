#pragma once

#include "Support/Diagnostic.h"
#include "Support/Environment.h"

#include <array>

namespace kiln {

enum class Option : uint8_t {
#define OPTION(Name, ...) Name,
#include "Job/Options.def"
};

constexpr size_t optionCount = 0
#define OPTION(...) +1 // NOLINT(bugprone-macro-parentheses)
#include "Job/Options.def"
    ;

enum class OptionKind : uint8_t {
  Flag,
  Integer,
  Size,
  Fraction,
  Seconds,
  Version,
  Choice,
  Text,
  List
};

enum OptionTraits : uint32_t {
  // The actions that take the option. Users cannot set one that has none.
  ForCompile = 1 << 0,
  ForInfo = 1 << 1,
  ForDiff = 1 << 2,
  ForExtract = 1 << 3,
  ForDisasm = 1 << 4,
  ForPatch = 1 << 5,
  ForRun = 1 << 6,
  ForExec = 1 << 7,
  ForCache = 1 << 8,
  ForServer = 1 << 9,
  ForDoctor = 1 << 10,
  ForCheck = 1 << 11,
  ForExplain = 1 << 12,
  ForCc = 1 << 13,
  ForAnyAction = (1 << 14) - 1,
  /// Those that take both sources and binaries.
  Analysing = ForCheck | ForExplain,
  /// Those that may run the stages.
  Compiling = ForCompile | ForPatch | ForRun | Analysing,
  /// Those that open any binary.
  Reading = ForInfo | ForDiff | ForExtract | ForDisasm | ForPatch | Analysing,

  /// Can change what a worker makes, so it is sent there and is in cache keys.
  ForWorker = 1 << 16,
  FromVariable = 1 << 17,
  AmdOnly = 1 << 18,
  NvidiaOnly = 1 << 19,
  /// Has no effect on an input that is past the IR stages.
  NeedsIr = 1 << 20,
  /// Has an effect only through clang.
  NeedsSource = 1 << 21,
};

struct OptionInfo {
  Option id;
  llvm::StringLiteral key;
  char shortFlag;
  OptionKind kind;
  llvm::StringLiteral values;
  llvm::StringLiteral group;
  unsigned traits;
  llvm::StringLiteral help;

  /// "KILN_FOO_BAR".
  std::string variable() const;
};

llvm::ArrayRef<OptionInfo> optionTable();
inline const OptionInfo &infoOf(Option option) {
  return optionTable()[static_cast<size_t>(option)];
}

/// Checked values in one spelling each, so that equal settings compare equal.
class Options {
public:
  /// Takes a key and value from a user. A list option gains the value if
  /// `append` is set, and is otherwise replaced by it.
  llvm::Error parse(llvm::StringRef key, llvm::StringRef value,
                    bool append = false);
  /// Fills in the options with `trait` that are not set from their KILN_*
  /// variables.
  llvm::Error readVariables(const Environment &environment,
                            unsigned trait = FromVariable);

  /// For values that kiln itself chose; these are not checked.
  void set(Option option, std::string value = "1") {
    slot(option) = {std::move(value)};
  }
  void append(Option option, std::string value) {
    slot(option).push_back(std::move(value));
  }
  void clear(Option option) { slot(option).clear(); }

  bool has(Option option) const { return !list(option).empty(); }
  bool flag(Option option) const { return text(option) == "1"; }
  llvm::StringRef text(Option option) const {
    return has(option) ? llvm::StringRef(list(option).back()) : "";
  }
  const std::vector<std::string> &list(Option option) const {
    return values[static_cast<size_t>(option)];
  }
  /// For Integer, Size and numeric Choice; a Version comes times ten.
  std::optional<uint64_t> integer(Option option) const;
  std::optional<double> number(Option option) const;

  // Those whose defaults several parts have to agree on.
  unsigned optLevel() const { return integer(Option::OptLevel).value_or(3); }
  unsigned jobs() const;
  /// 0 is no limit.
  double timeoutSeconds() const {
    return number(Option::Timeout).value_or(600);
  }
  /// In bytes; 0 is no limit.
  uint64_t memoryLimit() const {
    return integer(Option::MaxMemory).value_or(uint64_t(16) << 30);
  }

  /// These options, with `defaults` for those that are not set.
  Options over(const Options &defaults) const;
  /// Those that have `trait`.
  Options only(unsigned trait) const;

  /// For `membersOf`, which cannot see what is private.
  auto members() { return std::tie(values); }
  bool operator==(const Options &) const = default;

private:
  std::vector<std::string> &slot(Option option) {
    return values[static_cast<size_t>(option)];
  }
  llvm::Error parse(const OptionInfo &info, llvm::StringRef shownName,
                    llvm::StringRef value, bool append);

  std::array<std::vector<std::string>, optionCount> values;
};

} // namespace kiln
