// A whole-program cubin states a stack size that silently leaves out recursive
// functions and `alloca`, and its call graph has no edges for them. Only the
// machine code tells: ptxas copies the functions that a kernel calls into the
// kernel's section, so this looks there for calls that form a circle, and for
// moves of the stack pointer that the stated size does not cover.
//
// NVIDIA does not document the encodings. They are as nvdisasm shows them, and
// the tests try them on every chip that ptxas knows.

#include "Binary/Nvidia/CubinStack.h"

#include "llvm/Support/Endian.h"

using llvm::StringRef;
using llvm::support::endian::read32le;
using llvm::support::endian::read64le;

namespace kiln {
namespace {

constexpr uint64_t instructionBytes = 16;

enum Opcode : uint16_t {
  Call = 0x944,
  CallRegister = 0x344,
  Add3Immediate = 0x810,
  AddImmediate = 0x835,
  VectorAddImmediate = 0x836,
  Add3Register = 0x210,
  Add3Constant = 0xA10,
  Add3Uniform = 0xC10,
  AddRegister = 0x235,
  AddUniform = 0xC35,
  VectorAddUniform = 0xC36,
  MultiplyAddRegister = 0x824,
};

/// What the code of one section does.
struct Findings {
  bool isUnbounded = false;
  uint64_t largestFrame = 0;
  /// For each function, the positions of those that it calls.
  std::vector<std::vector<size_t>> callees;
};

} // namespace

/// From the end of the call, whose first eight bytes are `word`.
static int64_t callDistance(uint64_t word, unsigned sm) {
  int64_t upper = static_cast<int64_t>(word) >> 34;
  auto lowest = static_cast<int64_t>((word >> 16) & 0xFF);
  return 4 * (sm >= 90 ? (upper * 256) + lowest : upper);
}

/// Adds the function at `starts[position]`. The first is the section's own.
static void scanFunction(StringRef code, llvm::ArrayRef<uint64_t> starts,
                         size_t position, unsigned sm, Findings &findings) {
  // R1, as both the result and the first operand.
  constexpr uint16_t fromAndToStackPointer = 0x0101;
  if (position + 1 < starts.size())
    code = code.take_front(starts[position + 1]);
  uint64_t frame = 0;
  for (uint64_t at = starts[position]; at + instructionBytes <= code.size();
       at += instructionBytes) {
    uint64_t word = read64le(code.data() + at);
    uint16_t opcode = word & 0xFFF;
    if (opcode == Call) {
      // ptxas also uses calls as branches within a function.
      uint64_t target = at + instructionBytes + callDistance(word, sm);
      const auto *callee = llvm::lower_bound(starts, target);
      if (callee != starts.end() && *callee == target)
        findings.callees[position].push_back(callee - starts.begin());
    } else if (opcode == CallRegister) {
      // A pointer may lead back to any function, but never to the kernel.
      findings.isUnbounded |= position > 0;
    } else if (static_cast<uint16_t>(word >> 16) == fromAndToStackPointer) {
      if (llvm::is_contained({Add3Immediate, AddImmediate, VectorAddImmediate},
                             opcode))
        frame += std::max<int64_t>(0, -(static_cast<int64_t>(word) >> 32));
      findings.isUnbounded |= llvm::is_contained(
          {Add3Register, Add3Constant, Add3Uniform, AddRegister, AddUniform,
           VectorAddUniform, MultiplyAddRegister},
          opcode);
    }
  }
  findings.largestFrame = std::max(findings.largestFrame, frame);
}

/// Takes away functions that nothing calls, until only circles are left.
static bool hasCircle(llvm::ArrayRef<std::vector<size_t>> callees) {
  std::vector<size_t> callers(callees.size());
  for (const std::vector<size_t> &called : callees)
    for (size_t callee : called)
      ++callers[callee];
  std::vector<size_t> uncalled;
  for (auto [function, count] : llvm::enumerate(callers))
    if (count == 0)
      uncalled.push_back(function);
  for (size_t next = 0; next < uncalled.size(); ++next)
    for (size_t callee : callees[uncalled[next]])
      if (--callers[callee] == 0)
        uncalled.push_back(callee);
  return uncalled.size() < callees.size();
}

CubinStacks::CubinStacks(const Elf &elf, unsigned sm) {
  llvm::DenseMap<uint64_t, llvm::SmallVector<uint64_t, 1>> startsBySection;
  for (const auto &[name, entry] : elf.symbols)
    if (entry->getType() == llvm::ELF::STT_FUNC &&
        entry->st_shndx <
            std::min<size_t>(elf.sections.size(), llvm::ELF::SHN_LORESERVE) &&
        entry->st_value < elf.sections[entry->st_shndx].bytes.size())
      startsBySection[entry->st_shndx].push_back(entry->st_value);
  // Sections that overlap could make a small file take hours.
  uint64_t codeBytes = 0;
  for (uint64_t section : llvm::make_first_range(startsBySection))
    codeBytes += elf.sections[section].bytes.size();
  if (codeBytes > elf.bytes().size())
    return;
  for (auto &[section, starts] : startsBySection) {
    llvm::sort(starts);
    starts.erase(llvm::unique(starts), starts.end());
    Findings findings;
    findings.callees.resize(starts.size());
    for (size_t position = 0; position < starts.size(); ++position)
      scanFunction(elf.sections[section].bytes, starts, position, sm, findings);
    if (findings.isUnbounded || hasCircle(findings.callees))
      unbounded.insert(section);
    largestFrame[section] = findings.largestFrame;
  }
  if (!unbounded.empty())
    spreadToCallers(elf);
}

/// After nvlink or with debug information, each function has its own section,
/// and .nv.callgraph lists the calls between them.
void CubinStacks::spreadToCallers(const Elf &elf) {
  // It holds pairs of symbols, in lists that each start with a mark.
  constexpr int32_t directCalls = -1;
  constexpr int32_t takenAddresses = -4;
  const Elf::Section *graph = elf.findSection(".nv.callgraph");
  llvm::DenseMap<uint64_t, std::vector<uint64_t>> callers;
  int32_t list = 0;
  for (StringRef rest = graph ? graph->bytes : ""; rest.size() >= 8;
       rest = rest.drop_front(8)) {
    uint32_t from = read32le(rest.data());
    uint32_t to = read32le(rest.data() + 4);
    if (from == 0)
      list = static_cast<int32_t>(to);
    else if ((list == directCalls || list == takenAddresses) &&
             std::max(from, to) < elf.symbols.size())
      callers[elf.symbols[to].entry->st_shndx].push_back(
          elf.symbols[from].entry->st_shndx);
  }
  std::vector<uint64_t> pending(unbounded.begin(), unbounded.end());
  for (size_t next = 0; next < pending.size(); ++next)
    for (uint64_t caller : callers.lookup(pending[next]))
      if (unbounded.insert(caller).second)
        pending.push_back(caller);
}

std::optional<bool> CubinStacks::canOutgrow(const Elf::Symbol &kernel,
                                            uint64_t stated) const {
  uint64_t section = kernel.entry->st_shndx;
  if (!largestFrame.contains(section))
    return std::nullopt;
  // An `alloca` of a constant size looks like a frame, but is not counted.
  return unbounded.contains(section) || largestFrame.lookup(section) > stated;
}

} // namespace kiln
