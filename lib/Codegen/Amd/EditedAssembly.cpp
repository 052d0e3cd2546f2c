#include "Codegen/Amd/EditedAssembly.h"

#include "Binary/Amd/CodeObject.h"
#include "Binary/Amd/Metadata.h"
#include "Binary/Detect.h"
#include "Codegen/LlvmDiagnostics.h"
#include "Support/Text.h"

#include "llvm/ADT/SetVector.h"

#include <map>
#include <set>

using llvm::StringRef;

namespace kiln {
namespace {

/// The registers that some code uses.
struct Usage {
  /// For each register file, the instruction that reaches furthest.
  std::array<const TracedInstruction *, RegisterFileCount> furthest = {};

  unsigned count(RegisterFile file) const {
    return furthest[file] ? furthest[file]->registers[file] : 0;
  }
  void add(const TracedInstruction &instruction) {
    for (RegisterFile file : {Vgprs, Agprs, Sgprs})
      if (instruction.registers[file] > count(file))
        furthest[file] = &instruction;
  }
};

using InstructionsByFunction =
    llvm::StringMap<std::vector<const TracedInstruction *>>;

struct AssembledKernel {
  std::string name;
  KernelDescriptor descriptor;
  /// Its `.amdhsa_kernel` directives.
  StringRef block;
  Usage usage;
  /// How much of the metadata's SGPR count is VCC and the like, if known.
  std::optional<uint64_t> specialSgprs;
  /// It is disassembly in which nothing about its own resources was edited.
  bool isAsFound = false;
};

/// A directive of one kernel's `.amdhsa_kernel` block.
struct Directive {
  llvm::StringRef name;
  unsigned value;
  /// Null if the value had to be taken from the descriptor's bytes.
  const char *position = nullptr;
};

} // namespace

/// A function runs up to the next one, since hand-written code often has no
/// sizes.
static InstructionsByFunction
groupByFunction(const Elf &elf,
                llvm::ArrayRef<TracedInstruction> instructions) {
  std::map<std::pair<StringRef, uint64_t>, StringRef> starts;
  for (const Elf::Symbol &symbol : elf.symbols) {
    bool isKernel = elf.findSymbol((symbol.name + ".kd").str());
    if ((isKernel || symbol.entry->getType() == llvm::ELF::STT_FUNC) &&
        symbol.entry->st_shndx < elf.sections.size()) {
      StringRef &name = starts[{elf.sections[symbol.entry->st_shndx].name,
                                symbol.entry->st_value}];
      if (isKernel || name.empty())
        name = symbol.name;
    }
  }
  InstructionsByFunction functions;
  for (const TracedInstruction &instruction : instructions) {
    auto next = starts.upper_bound({instruction.section, instruction.offset});
    if (next != starts.begin() &&
        std::prev(next)->first.first == instruction.section)
      functions[std::prev(next)->second].push_back(&instruction);
  }
  return functions;
}

static llvm::ArrayRef<const TracedInstruction *>
instructionsOf(const InstructionsByFunction &functions, StringRef name) {
  auto found = functions.find(name);
  if (found == functions.end())
    return {};
  return found->second;
}

static RegisterCounts countsOf(const InstructionsByFunction &functions,
                               StringRef name) {
  RegisterCounts counts = {};
  for (const TracedInstruction *instruction : instructionsOf(functions, name))
    counts.add(instruction->registers);
  return counts;
}

/// The functions of disassembly, other than kernels, that are new or use more
/// registers than they did.
static std::set<StringRef>
findGrownFunctions(const Elf &elf, const InstructionsByFunction &functions,
                   const Origin &origin) {
  std::set<StringRef> grown;
  for (StringRef name : functions.keys()) {
    if (elf.findSymbol((name + ".kd").str()))
      continue;
    auto record = origin.functions.find(name);
    RegisterCounts counts = countsOf(functions, name);
    if (record != origin.functions.end())
      counts.add(record->second);
    if (record == origin.functions.end() || counts != record->second)
      grown.insert(name);
  }
  return grown;
}

/// The usage of `kernel` and of the functions that it calls by name. If it is
/// as found, only `grown` functions count. A call through a pointer can reach
/// any of those.
static Usage usageOf(const Elf &elf, const InstructionsByFunction &functions,
                     const std::set<StringRef> &grown,
                     const AssembledKernel &kernel) {
  Usage usage;
  llvm::SetVector<StringRef> reached;
  reached.insert(kernel.name);
  for (size_t next = 0; next < reached.size(); ++next) {
    auto instructions = instructionsOf(functions, reached[next]);
    bool counts = !kernel.isAsFound || grown.contains(reached[next]);
    for (const TracedInstruction *instruction : instructions) {
      if (counts)
        usage.add(*instruction);
      if (instruction->isIndirectCall)
        reached.insert_range(grown);
      for (const std::string &symbol : instruction->symbols)
        if (!elf.findSymbol(symbol + ".kd"))
          reached.insert(symbol);
    }
  }
  return usage;
}

/// The text of each `.amdhsa_kernel` block, by kernel.
static llvm::StringMap<StringRef> findBlocks(StringRef source) {
  llvm::StringMap<StringRef> blocks;
  while (std::optional<StringRef> name =
             findDirective(source, ".amdhsa_kernel")) {
    source = source.substr(name->end() - source.begin());
    blocks.try_emplace(name->trim('"'),
                       source.split(".end_amdhsa_kernel").first);
  }
  return blocks;
}

/// The descriptor's bytes are rounded up, so a number in the text is exacter.
static Directive readDirective(const AssembledKernel &kernel, StringRef name,
                               unsigned fromBytes) {
  std::optional<StringRef> found = findDirective(kernel.block, name);
  if (unsigned value = 0; found && !found->getAsInteger(0, value))
    return {name, value, found->begin()};
  return {name, fromBytes};
}

static uint32_t usersLine(StringRef source, const char *position) {
  std::string file;
  uint32_t line = lineAt(source, position - source.begin());
  followLineMarks(source, file, line);
  return line;
}

static llvm::Error checkDescriptor(StringRef source, const AmdFamily &family,
                                   const AssembledKernel &kernel) {
  const Usage &usage = kernel.usage;
  std::vector<std::string> raises;
  std::optional<RegisterFile> culprit;
  auto require = [&](const Directive &directive, unsigned needed,
                     RegisterFile file) {
    if (needed <= directive.value)
      return;
    raises.push_back(
        text("{0}{1} from {2} to {3}", directive.name,
             directive.position
                 ? text(" (line {0})", usersLine(source, directive.position))
                 : "",
             directive.value, needed));
    culprit = culprit.value_or(file);
  };

  Directive vgprs =
      readDirective(kernel, ".amdhsa_next_free_vgpr", kernel.descriptor.vgprs);
  if (family.accumulators == Accumulators::SharedFile) {
    Directive offset = readDirective(kernel, ".amdhsa_accum_offset",
                                     kernel.descriptor.accumulatorOffset);
    unsigned firstAgpr =
        std::max<unsigned>(offset.value, llvm::alignTo(usage.count(Vgprs), 4));
    require(offset, firstAgpr, Vgprs);
    if (usage.count(Agprs))
      require(vgprs, firstAgpr + usage.count(Agprs), Agprs);
    else
      require(vgprs, usage.count(Vgprs), Vgprs);
  } else {
    RegisterFile file = usage.count(Agprs) > usage.count(Vgprs) ? Agprs : Vgprs;
    require(vgprs, usage.count(file), file);
  }
  if (family.allocatesSgprs())
    require(readDirective(kernel, ".amdhsa_next_free_sgpr",
                          kernel.descriptor.sgprs),
            usage.count(Sgprs), Sgprs);
  if (!culprit)
    return llvm::Error::success();
  const TracedInstruction &instruction = *usage.furthest[*culprit];
  return fail(
      {.message = text("kernel {0} uses {1}{2}, which its descriptor "
                       "does not declare; raise {3}",
                       quoteSymbol(kernel.name), "vas"[*culprit],
                       usage.count(*culprit) - 1, listWith("and", raises)),
       .file = instruction.file,
       .line = instruction.line,
       .anchors = {instruction.text}});
}

/// Returns whether anything changed.
static bool followKernel(llvm::msgpack::MapDocNode entry, const Elf &elf,
                         const AmdFamily &family,
                         const AssembledKernel &kernel) {
  bool changed = false;
  auto stated = [&](StringRef key) {
    return MetadataNode(entry)[key].integer().value_or(0);
  };
  auto set = [&](StringRef key, uint64_t value) {
    if (stated(key) != value) {
      entry[key] = value;
      changed = true;
    }
  };
  auto raise = [&](StringRef key, uint64_t value) {
    set(key, std::max(stated(key), value));
  };
  if (!kernel.isAsFound) {
    set(".group_segment_fixed_size", kernel.descriptor.sharedBytes);
    set(".private_segment_fixed_size", kernel.descriptor.stackBytes);
    set(".wavefront_size", kernel.descriptor.waveSize);
  }

  const Usage &usage = kernel.usage;
  raise(".agpr_count", usage.count(Agprs));
  if (family.accumulators == Accumulators::SharedFile && usage.count(Agprs))
    raise(".vgpr_count",
          kernel.descriptor.accumulatorOffset + usage.count(Agprs));
  raise(".vgpr_count", std::max(usage.count(Vgprs), usage.count(Agprs)));

  // The count includes VCC and the like, by as many as LLVM's symbol is short.
  uint64_t special = kernel.specialSgprs.value_or(0);
  if (const Elf::Symbol *numbered =
          elf.findSymbol(kernel.name + ".numbered_sgpr");
      numbered && !kernel.specialSgprs &&
      numbered->entry->st_value <= stated(".sgpr_count"))
    special = stated(".sgpr_count") - numbered->entry->st_value;
  if (usage.count(Sgprs))
    raise(".sgpr_count", usage.count(Sgprs) + special);
  return changed;
}

/// Returns whether anything changed.
static llvm::Expected<bool> followTarget(llvm::msgpack::Document &document,
                                         const Target &target, bool mayLackIt) {
  constexpr llvm::StringLiteral key = "amdhsa.target";
  constexpr llvm::StringLiteral prefix = "amdgcn-amd-amdhsa--";
  StringRef stated = MetadataNode(document.getRoot())[key].string();
  stated.consume_front(prefix);
  if (stated == target.id() || (stated.empty() && mayLackIt))
    return false;
  if (!stated.empty() && stated.split(':').first != target.chip())
    return fail(
        {.message = text("the metadata is for {0}, but the target is {1}",
                         stated, target.id()),
         .anchors = {key.str()}});
  document.getRoot().getMap()[key] =
      document.getNode((prefix + target.id()).str(), /*Copy=*/true);
  return true;
}

/// `object`, with the descriptor bits that no directive can set.
static llvm::Expected<Blob> addExtraBits(const Blob &object, const Elf &elf,
                                         const Origin &origin) {
  using namespace llvm::support::endian;
  std::string bytes = object.str().str();
  for (const auto &[name, kernel] : origin.kernels) {
    const Elf::Symbol *symbol = elf.findSymbol(name + ".kd");
    if (!symbol || symbol->entry->isUndefined())
      continue;
    KILN_ASSIGN(StringRef descriptor, elf.bytesAt(*symbol, descriptorSize));
    char *start = &bytes[descriptor.bytes_begin() - elf.file.base()];
    for (auto [offset, mask] : kernel.extraBits)
      write32le(start + offset, read32le(start + offset) | mask);
  }
  return Blob(std::move(bytes));
}

/// Compares the kernels with what disassembly remembers of them.
static llvm::Error recallOrigin(llvm::StringMap<AssembledKernel> &kernels,
                                const Elf &elf,
                                const InstructionsByFunction &functions,
                                const Origin &origin) {
  llvm::msgpack::Document document;
  KILN_TRY(readMetadata(elf, document));
  llvm::StringMap<MetadataNode> entries = kernelEntries(document);
  for (auto &[symbol, kernel] : kernels) {
    auto record = origin.kernels.find(kernel.name);
    if (record == origin.kernels.end())
      continue;
    RegisterCounts used = countsOf(functions, kernel.name);
    KILN_ASSIGN(StringRef descriptor,
                elf.bytesAt(*elf.findSymbol(symbol), descriptorSize));
    kernel.isAsFound =
        record->second.checksum ==
        resourceChecksum(used, descriptor, entries.lookup(symbol));
    kernel.specialSgprs = record->second.specialSgprs;
  }
  return llvm::Error::success();
}

/// By the symbols of their descriptors.
static llvm::Expected<llvm::StringMap<AssembledKernel>>
checkKernels(const Compilation &compilation, const Elf &elf,
             llvm::ArrayRef<TracedInstruction> instructions,
             const std::optional<Origin> &origin) {
  const AmdFamily &family = compilation.target.amd->family;
  StringRef source = compilation.artifact.bytes.str();
  llvm::StringMap<StringRef> blocks = findBlocks(source);
  llvm::StringMap<AssembledKernel> kernels;
  std::vector<AssembledKernel *> inOrder;
  for (const Elf::Symbol &symbol : elf.symbols) {
    StringRef name = symbol.name;
    if (!name.consume_back(".kd") || symbol.entry->isUndefined())
      continue;
    KILN_ASSIGN(KernelDescriptor descriptor,
                readDescriptor(elf, family, symbol.name));
    inOrder.push_back(&kernels[symbol.name]);
    *inOrder.back() = {name.str(), descriptor, blocks.lookup(name)};
  }
  InstructionsByFunction functions = groupByFunction(elf, instructions);
  std::set<StringRef> grown;
  if (origin) {
    KILN_TRY(recallOrigin(kernels, elf, functions, *origin));
    grown = findGrownFunctions(elf, functions, *origin);
  }
  for (AssembledKernel *kernel : inOrder) {
    kernel->usage = usageOf(elf, functions, grown, *kernel);
    KILN_TRY(checkDescriptor(source, family, *kernel));
  }
  return kernels;
}

llvm::Expected<Blob> reconcileEdits(const Compilation &compilation,
                                    const Assembled &assembled) {
  Blob object = assembled.object;
  KILN_ASSIGN(Elf elf, Elf::read(object.str()));
  KILN_ASSIGN(std::optional<Origin> origin, Origin::read(elf));
  if (origin) {
    KILN_ASSIGN(object, addExtraBits(object, elf, *origin));
    KILN_ASSIGN(elf, Elf::read(object.str()));
  }
  KILN_ASSIGN(llvm::StringMap<AssembledKernel> kernels,
              checkKernels(compilation, elf, assembled.instructions, origin));

  const Target &target = compilation.target;
  auto follow = [&](llvm::msgpack::Document &document) -> llvm::Expected<bool> {
    KILN_ASSIGN(bool changed,
                followTarget(document, target, origin.has_value()));
    for (const auto &[symbol, entry] : kernelEntries(document))
      if (auto kernel = kernels.find(symbol); kernel != kernels.end())
        changed |= followKernel(entry.asMap(), elf, target.amd->family,
                                kernel->second);
    return changed;
  };
  return editMetadata(object, follow);
}

} // namespace kiln
