#include "Codegen/EditedAssembly.h"

#include "Binary/CodeObject.h"
#include "Binary/Detect.h"
#include "Binary/Metadata.h"
#include "Codegen/LlvmDiagnostics.h"
#include "Support/Text.h"

#include "llvm/ADT/SetVector.h"

#include <map>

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

struct Kernel {
  std::string name;
  KernelDescriptor descriptor;
  Usage usage;
};

/// A directive of one kernel's `.amdhsa_kernel` block.
struct Directive {
  llvm::StringRef name;
  unsigned value;
  /// 0 if the value had to be taken from the descriptor's bytes.
  uint32_t line = 0;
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

/// The usage of `kernel` and of the functions that it calls by name.
static Usage usageOf(const Elf &elf, const InstructionsByFunction &functions,
                     StringRef kernel) {
  Usage usage;
  llvm::SetVector<StringRef> reached;
  reached.insert(kernel);
  for (size_t next = 0; next < reached.size(); ++next) {
    auto instructions = functions.lookup(reached[next]);
    bool calls = llvm::any_of(instructions, [](auto *i) { return i->isCall; });
    for (const TracedInstruction *instruction : instructions) {
      usage.add(*instruction);
      for (const std::string &symbol : instruction->symbols)
        if (calls && !elf.findSymbol(symbol + ".kd"))
          reached.insert(symbol);
    }
  }
  return usage;
}

/// The descriptor's bytes are rounded up, so a number in the text is exacter.
static Directive readDirective(StringRef source, const Kernel &kernel,
                               StringRef name, unsigned fromBytes) {
  StringRef rest = source;
  while (std::optional<StringRef> operand =
             findDirective(rest, ".amdhsa_kernel")) {
    rest = source.substr(operand->end() - source.begin());
    if (operand->trim('"') != kernel.name)
      continue;
    auto found = findDirective(rest.split(".end_amdhsa_kernel").first, name);
    if (unsigned value = 0; found && !found->getAsInteger(0, value))
      return {name, value, lineAt(source, found->begin() - source.begin())};
  }
  return {name, fromBytes};
}

static llvm::Error checkDescriptor(StringRef source, const AmdFamily &family,
                                   const Kernel &kernel) {
  const Usage &usage = kernel.usage;
  std::vector<std::string> raises;
  std::optional<RegisterFile> culprit;
  auto require = [&](const Directive &directive, unsigned needed,
                     RegisterFile file) {
    if (needed <= directive.value)
      return;
    raises.push_back(
        text("{0}{1} from {2} to {3}", directive.name,
             directive.line ? text(" (line {0})", directive.line) : "",
             directive.value, needed));
    culprit = culprit.value_or(file);
  };

  Directive vgprs = readDirective(source, kernel, ".amdhsa_next_free_vgpr",
                                  kernel.descriptor.vgprs);
  if (family.accumulators == Accumulators::SharedFile) {
    Directive offset = readDirective(source, kernel, ".amdhsa_accum_offset",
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
    require(readDirective(source, kernel, ".amdhsa_next_free_sgpr",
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
       .line = instruction.line});
}

/// Returns whether anything changed.
static bool followKernel(llvm::msgpack::MapDocNode &entry, const Elf &elf,
                         const AmdFamily &family, const Kernel &kernel) {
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
  set(".group_segment_fixed_size", kernel.descriptor.sharedBytes);
  set(".private_segment_fixed_size", kernel.descriptor.stackBytes);
  set(".wavefront_size", kernel.descriptor.waveSize);

  const Usage &usage = kernel.usage;
  raise(".agpr_count", usage.count(Agprs));
  if (family.accumulators == Accumulators::SharedFile && usage.count(Agprs))
    raise(".vgpr_count",
          kernel.descriptor.accumulatorOffset + usage.count(Agprs));
  raise(".vgpr_count", std::max(usage.count(Vgprs), usage.count(Agprs)));

  // The count includes VCC and the like, by as many as LLVM's symbol is short.
  uint64_t special = 0;
  if (const Elf::Symbol *numbered =
          elf.findSymbol(kernel.name + ".numbered_sgpr");
      numbered && numbered->entry->st_value <= stated(".sgpr_count"))
    special = stated(".sgpr_count") - numbered->entry->st_value;
  raise(".sgpr_count", usage.count(Sgprs) + special);
  return changed;
}

/// Returns whether anything changed.
static llvm::Expected<bool> followTarget(llvm::msgpack::Document &document,
                                         const Target &target) {
  constexpr llvm::StringLiteral key = "amdhsa.target";
  constexpr llvm::StringLiteral prefix = "amdgcn-amd-amdhsa--";
  StringRef stated = MetadataNode(document.getRoot())[key].string();
  stated.consume_front(prefix);
  if (stated == target.id())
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

llvm::Expected<Blob> reconcileEdits(const Compilation &compilation,
                                    const Assembled &assembled) {
  const AmdFamily &family = compilation.target.amd->family;
  KILN_ASSIGN(Elf elf, Elf::read(assembled.object.str()));
  InstructionsByFunction functions =
      groupByFunction(elf, assembled.instructions);
  llvm::StringMap<Kernel> kernels;
  for (const Elf::Symbol &symbol : elf.symbols) {
    StringRef name = symbol.name;
    if (!name.consume_back(".kd") || symbol.entry->isUndefined())
      continue;
    KILN_ASSIGN(KernelDescriptor descriptor,
                readDescriptor(elf, family, symbol.name));
    Kernel kernel{name.str(), descriptor, usageOf(elf, functions, name)};
    KILN_TRY(checkDescriptor(compilation.artifact.bytes.str(), family, kernel));
    kernels[symbol.name] = kernel;
  }

  auto follow = [&](llvm::msgpack::Document &document) -> llvm::Expected<bool> {
    KILN_ASSIGN(bool changed, followTarget(document, compilation.target));
    // The assembler has verified the metadata's shape.
    for (llvm::msgpack::DocNode &entry :
         document.getRoot().getMap()["amdhsa.kernels"].getArray(true)) {
      auto kernel = kernels.find(MetadataNode(entry)[".symbol"].string());
      if (kernel != kernels.end())
        changed |= followKernel(entry.getMap(), elf, family, kernel->second);
    }
    return changed;
  };
  return editMetadata(assembled.object, follow);
}

} // namespace kiln
