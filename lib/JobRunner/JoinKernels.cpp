// Two stretches of a module's assembly depend on a kernel's body: its code,
// from its label to the symbols that count its registers, and its entry in the
// metadata. Both are taken from the kernel's own module. Its local labels get
// the numbers that they would have had.

#include "JobRunner/JoinKernels.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace kiln {
namespace {

/// A kind of local label that is numbered through the whole module.
struct Counter {
  StringRef prefix;
  /// How many the kernels that were filled in have taken, and how many the
  /// rest.
  uint64_t ofKernels = 0;
  uint64_t ofRest = 0;
};

class Joiner {
public:
  explicit Joiner(StringRef rest) : rest(rest) {}
  llvm::Expected<std::string> join(llvm::ArrayRef<KernelAssembly> kernels);

private:
  /// `function` is the number of a kernel that is filled in; empty for the
  /// rest.
  void append(StringRef code, StringRef function = "");

  StringRef rest;
  std::string joined;
  std::array<Counter, 2> counters = {{{".Ltmp"}, {".Lpost_getpc"}}};
};

} // namespace

constexpr StringRef functionEnd = "\n.Lfunc_end";
constexpr StringRef descriptorStart = "\n\t.amdhsa_kernel ";

static std::optional<StringRef> codeOf(StringRef assembly, StringRef kernel) {
  size_t start = assembly.find(("\n" + kernel + ":\n").str());
  StringRef after = assembly.substr(assembly.find(functionEnd, start));
  after = after.substr(
      after.find(("\n\t.set " + kernel + ".has_indirect_call,").str()));
  if (after.empty())
    return std::nullopt;
  return assembly.slice(
      start, assembly.find('\n', after.begin() + 1 - assembly.begin()));
}

/// One for each kernel, in the order of their code.
static std::vector<StringRef> metadataEntriesOf(StringRef assembly) {
  StringRef list =
      assembly.rsplit("\namdhsa.kernels:").second.split("\namdhsa.").first;
  std::vector<StringRef> entries;
  for (; !list.empty(); list = list.drop_front(entries.back().size()))
    entries.push_back(list.take_front(list.find("\n  - ", 1)));
  return entries;
}

/// The lines that name the target and the code object's version.
static StringRef headOf(StringRef assembly) {
  return assembly.take_front(
      assembly.find('\n', assembly.find(".amdhsa_code_object_version")));
}

void Joiner::append(StringRef code, StringRef function) {
  auto before = counters;
  for (size_t at; (at = code.find(".L")) != StringRef::npos;) {
    bool startsName = at == 0 || (!llvm::isAlnum(code[at - 1]) &&
                                  code[at - 1] != '_' && code[at - 1] != '"');
    StringRef prefix = code.substr(at).take_front(
        2 + code.substr(at + 2)
                .take_while([](char c) { return llvm::isAlpha(c) || c == '_'; })
                .size());
    joined += code.take_front(at + prefix.size());
    code = code.drop_front(at + prefix.size());
    uint64_t number = 0;
    if (!startsName || code.consumeInteger(10, number))
      continue;
    for (auto [counter, old] : llvm::zip(counters, before)) {
      if (prefix != counter.prefix)
        continue;
      if (function.empty())
        counter.ofRest = std::max(counter.ofRest, number + 1);
      else
        counter.ofKernels =
            std::max(counter.ofKernels, old.ofKernels + number + 1);
      number += old.ofKernels + (function.empty() ? 0 : old.ofRest);
    }
    bool isOfFunction = prefix == ".LBB" || prefix == ".Lfunc_end";
    joined += isOfFunction && !function.empty() ? function.str()
                                                : std::to_string(number);
  }
  joined += code;
}

llvm::Expected<std::string>
Joiner::join(llvm::ArrayRef<KernelAssembly> kernels) {
  StringRef head = headOf(rest);
  std::vector<StringRef> stubEntries = metadataEntriesOf(rest);
  // Each pair is a stub's entry and the kernel's own.
  std::vector<std::pair<StringRef, StringRef>> entries;
  size_t kernelsPassed = 0;
  auto takeUpTo = [&](StringRef stretch) {
    StringRef taken = rest.take_front(stretch.begin() - rest.begin());
    rest = rest.drop_front(taken.size() + stretch.size());
    return taken;
  };
  for (const KernelAssembly &kernel : kernels) {
    std::optional<StringRef> stub = codeOf(rest, kernel.name);
    std::optional<StringRef> code = codeOf(kernel.text.str(), kernel.name);
    std::vector<StringRef> ownEntries = metadataEntriesOf(kernel.text.str());
    if (!stub || !code || ownEntries.size() != 1 ||
        headOf(kernel.text.str()) != head)
      return fail("the assembly of '{0}' does not fit its module", kernel.name);
    StringRef passed = takeUpTo(*stub);
    kernelsPassed += passed.count(descriptorStart);
    if (kernelsPassed >= stubEntries.size())
      return fail("'{0}' is missing from the metadata", kernel.name);
    entries.emplace_back(stubEntries[kernelsPassed++], ownEntries[0]);
    append(passed);
    append(*code, stub->split(functionEnd).second.take_while(llvm::isDigit));
  }
  // Data follows the last function, and may hold any text.
  append(takeUpTo(
      rest.substr(rest.find("\n\t.section\t.AMDGPU.gpr_maximums"), 0)));
  for (auto [stub, own] : entries) {
    joined += takeUpTo(stub);
    joined += own;
  }
  return std::move(joined += rest);
}

llvm::Expected<std::string>
joinKernels(StringRef rest, llvm::ArrayRef<KernelAssembly> kernels) {
  return Joiner(rest).join(kernels);
}

} // namespace kiln
