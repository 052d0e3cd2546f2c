// A code object with its addresses taken out: pieces that refer to each other,
// and so can grow, move, be left out or be taken from another code object.
#pragma once

#include "Binary/Amd/Origin.h"
#include "Rewrite/InstructionPool.h"

#include <set>

namespace kiln::rewrite {

struct Place {
  size_t piece = 0;
  /// Compilers fold constants into addresses, so it may be outside the piece.
  int64_t offset = 0;

  auto operator<=>(const Place &) const = default;
};

struct Symbol {
  std::string name;
  /// An offset in its piece, if it has one.
  uint64_t value = 0;
  uint64_t size = 0;
  uint8_t type = llvm::ELF::STT_NOTYPE;
  uint8_t binding = llvm::ELF::STB_LOCAL;
  uint8_t visibility = llvm::ELF::STV_DEFAULT;

  bool isExported() const { return binding != llvm::ELF::STB_LOCAL; }
  /// The linker then refuses pc-relative references to it.
  bool isPreemptible() const {
    return isExported() && visibility == llvm::ELF::STV_DEFAULT;
  }
};

/// An instruction or a data word that holds an address or a distance. The
/// bytes of that field are zero in the piece.
struct Reference {
  enum Kind : uint8_t {
    Branch,
    /// The halves of the distance from `pc`, and all of it.
    Low,
    High,
    Whole,
    /// The distance back from `pc`, which is subtracted.
    Backward,
    /// The distance from the next instruction, for `s_add_pc_i64`.
    LongBranch,
    Pointer,
  };
  Kind kind;
  /// Unset for a pointer to an undefined symbol.
  std::optional<Place> target;
  /// The offset of the address that `s_getpc_b64` gave.
  uint64_t pc = 0;
  /// For a pointer that the loader looks up by name.
  std::string symbol;
  int64_t addend = 0;

  bool operator==(const Reference &) const = default;
};

/// A function, or all of a data section: a reference does not tell for certain
/// which of a section's objects it is for.
struct Piece {
  /// Whether there is room for one.
  bool hasInstructionAt(int64_t offset) const {
    return isCode && offset % 4 == 0 &&
           static_cast<uint64_t>(offset) / 4 < bytes.size() / 4;
  }

  size_t section = 0;
  /// A function's first symbol, or the section's name.
  std::string name;
  uint64_t address = 0;
  uint64_t size = 0;
  /// Empty in a section such as .bss.
  std::string bytes;
  std::vector<Symbol> symbols;
  std::map<uint64_t, Reference> references;

  uint64_t alignment = 1;
  /// The word that fills the gap before it.
  uint32_t fill = 0;
  /// What follows it, other than the next piece's alignment.
  std::string padding;
  /// The distance to the next piece.
  uint64_t room = 0;

  // For functions.
  bool isCode = false;
  bool isKernel = false;
  unsigned waveSize = 0;
  /// Where firmware enters a kernel whose arguments it has preloaded.
  uint64_t secondEntry = 0;
  unsigned undecodedWords = 0;
  /// By word: what starts there if the code is read straight through, with the
  /// fields of its references as they were.
  std::vector<const Instruction *> instructions;
  /// It computes an address from its own in a way that has no symbolic form.
  bool hidesAddresses = false;
};

struct Section {
  std::string name;
  uint32_t type = 0;
  uint64_t flags = 0;
  /// In the order to print them. Those that are left out are in no section.
  std::vector<size_t> pieces;
  /// The hardware fetches instructions beyond the last one that it runs.
  std::string tail;

  bool isLoaded() const { return flags & llvm::ELF::SHF_ALLOC; }
  bool isExecutable() const { return flags & llvm::ELF::SHF_EXECINSTR; }
  /// Kernels or the host can change it; the loader is not counted.
  bool isMutable() const {
    return flags & llvm::ELF::SHF_WRITE && type != llvm::ELF::SHT_INIT_ARRAY &&
           type != llvm::ELF::SHT_FINI_ARRAY && name != ".got" &&
           name != ".data.rel.ro";
  }
};

struct KernelEntry {
  std::string name;
  /// "NAME.kd".
  Symbol symbol;
  /// These bytes are zero in the piece that holds them.
  std::string descriptor;
  Place place;
  Place entry;
};

struct MovableCode {
  Target target;
  unsigned version = 0;
  std::vector<Section> sections;
  std::vector<Piece> pieces;
  std::vector<KernelEntry> kernels;
  std::vector<Symbol> absoluteSymbols;
  std::vector<Symbol> undefinedSymbols;
  std::vector<std::string> producers;
  std::vector<Origin::Section> layout;
  /// What assembly cannot carry, for a warning.
  std::vector<std::string> droppedSections;
  bool hadDebugInformation = false;
  /// Its root is empty if there is none. It refers into the ELF file.
  std::unique_ptr<llvm::msgpack::Document> metadata;

  /// `elf` must outlive the result.
  static llvm::Expected<MovableCode> read(const Elf &elf,
                                          InstructionPools &pools);

  /// The piece at one of the original addresses, else the nearest data.
  std::optional<Place> locate(uint64_t address) const;
  /// `roots` and all that they refer to.
  std::set<size_t> reachableFrom(std::vector<size_t> roots) const;
  /// The metadata's entries, if it has any.
  llvm::msgpack::ArrayDocNode *kernelMetadata() const;
};

/// The words that assemblers and linkers put between functions.
constexpr uint32_t nopWord = 0xBF800000;
constexpr uint32_t codeEndWord = 0xBF9F0000;
inline bool isPaddingWord(uint32_t word) {
  return word == 0 || word == nopWord || word == codeEndWord;
}
constexpr uint64_t kernelAlignment = 256;

/// Splits an executable section into its functions.
void splitCode(MovableCode &program, Piece whole, InstructionPools &pools);

/// Turns the branches and pc-relative addresses of `piece` into references.
void findReferences(MovableCode &program, size_t piece, InstructionPool &pool);

/// Leaves out the other kernels, and what only they need.
void keepKernels(MovableCode &program, llvm::ArrayRef<std::string> names);

/// Puts the kernels of `edited` in place of their namesakes. `program` then
/// refers into the metadata of `edited`.
llvm::Error graftKernels(MovableCode &program, const MovableCode &edited);

} // namespace kiln::rewrite
