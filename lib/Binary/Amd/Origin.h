// What disassembly remembers of the code object that it came from, so that
// unedited text builds the same bytes again. It is a section of strings, which
// the linker drops:
//
//   kiln disassembly 1                  The format's version; always first.
//   section ADDRESS NAME                Where a section was.
//   kernel CHECKSUM SPECIAL_SGPRS NAME  See `Origin::KernelRecord`.
//   function VGPRS AGPRS SGPRS NAME     The registers of any other function.
//   bits OFFSET MASK NAME               Descriptor bits that have no directive.
//   undefined                           The loader supplies some symbols.
#pragma once

#include "Binary/Amd/CodeObject.h"
#include "Binary/Amd/Metadata.h"
#include "Binary/Elf.h"
#include "Target/RegisterCounts.h"

#include <map>

namespace kiln {

struct Origin {
  static constexpr unsigned version = 1;
  static constexpr llvm::StringLiteral sectionName = ".kiln.origin";
  /// Is set to the wave size where no descriptor directive tells it.
  static constexpr llvm::StringLiteral waveSizeSymbol = ".Lwave_size";

  struct Section {
    std::string name;
    uint64_t address;
  };
  struct KernelRecord {
    /// From `resourceChecksum`. Hand-written kernels often disagree with their
    /// own metadata, which is left alone while this holds.
    uint32_t checksum = 0;
    /// How much of the metadata's SGPR count is VCC and the like.
    unsigned specialSgprs = 0;
    /// Masks for 32-bit words of the descriptor, by byte offset.
    std::map<unsigned, uint32_t> extraBits;
  };

  /// By address; none if only some kernels were disassembled.
  std::vector<Section> sections;
  std::map<std::string, KernelRecord, std::less<>> kernels;
  std::map<std::string, RegisterCounts, std::less<>> functions;
  bool hasUndefinedSymbols = false;

  /// Nothing if `object` was not assembled from disassembly.
  static llvm::Expected<std::optional<Origin>> read(const Elf &object);
  std::string toAssembly() const;
};

/// Covers the three places that state a kernel's resources. `used` is for its
/// own instructions, without those of the functions that it calls.
uint32_t resourceChecksum(const RegisterCounts &used,
                          llvm::StringRef descriptor, MetadataNode metadata);

} // namespace kiln
