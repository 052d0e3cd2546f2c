#include "Rewrite/ProgramPrinter.h"

#include "Rewrite/Descriptors.h"
#include "Rewrite/PiecePrinter.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/BinaryFormat/AMDGPUMetadataVerifier.h"

using llvm::StringRef;
using llvm::msgpack::DocNode;
using namespace llvm::ELF;

namespace kiln::rewrite {
namespace {

class ProgramPrinter {
public:
  ProgramPrinter(MovableCode &program, InstructionPools &pools)
      : program(program), pools(pools), labels(program),
        code(program.pieces.size()), used(program.pieces.size()),
        descriptors(program.pieces.size()),
        waveSize(program.kernels.empty()
                     ? program.target.amd->family.waveSize
                     : program.pieces[program.kernels[0].entry.piece].waveSize),
        assembler(pools[waveSize].assembler()) {}

  void decode();
  void spellKernels();
  void printHeader();
  void printSection(const Section &section);
  void printLooseSymbols();
  void printMetadata();
  void printOrigin();

  std::string out;

private:
  void countRegisters(size_t piece);
  std::optional<DescriptorText> spellBlock(const KernelEntry &kernel,
                                           DescriptorSpeller &speller,
                                           unsigned sgprs);

  MovableCode &program;
  InstructionPools &pools;
  Labels labels;
  // By piece.
  std::vector<std::vector<const SpelledInstruction *>> code;
  std::vector<RegisterCounts> used;
  std::vector<std::map<uint64_t, Insert>> descriptors;
  /// The assembler has one for the whole file.
  unsigned waveSize;
  bool directivesTellWaveSize = true;
  const TrialAssembler &assembler;
  Origin origin;
};

} // namespace

void ProgramPrinter::decode() {
  for (const Section &section : program.sections)
    for (size_t index : section.pieces) {
      const Piece &piece = program.pieces[index];
      if (!piece.isCode)
        continue;
      InstructionPool &pool = pools[piece.waveSize];
      for (StringRef rest = piece.bytes; rest.size() >= 4;
           rest = rest.drop_front(code[index].back()->size))
        code[index].push_back(&pool.decodeForText(rest));
    }
  pools.spellAll(waveSize);
  for (size_t index = 0; index < code.size(); ++index)
    countRegisters(index);
}

/// As the assembler will: without the instructions that become raw words, which
/// includes those with a label inside.
void ProgramPrinter::countRegisters(size_t piece) {
  std::set<uint64_t> marks = {UINT64_MAX};
  for (const auto &[offset, name] : labels.localLabels(piece))
    marks.insert(offset);
  for (const Symbol &symbol : program.pieces[piece].symbols)
    marks.insert({symbol.value, symbol.value + symbol.size});
  auto mark = marks.begin();
  uint64_t offset = 0;
  for (const SpelledInstruction *instruction : code[piece]) {
    while (*mark <= offset)
      ++mark;
    offset += instruction->size;
    if (instruction->reencodes && *mark >= offset)
      used[piece].add(instruction->counts());
  }
}

/// A block gives the descriptor the binding and visibility of the kernel's
/// symbol, and then makes that symbol protected if it had none.
std::optional<DescriptorText>
ProgramPrinter::spellBlock(const KernelEntry &kernel,
                           DescriptorSpeller &speller, unsigned sgprs) {
  Piece &piece = program.pieces[kernel.entry.piece];
  auto symbol = llvm::find_if(piece.symbols, [&](const Symbol &one) {
    return one.name + ".kd" == kernel.symbol.name && one.value == 0 &&
           one.binding == kernel.symbol.binding;
  });
  if (symbol == piece.symbols.end() || piece.waveSize != waveSize)
    return std::nullopt;
  auto spelled = speller.spell(kernel.descriptor, waveSize, sgprs);
  if (spelled)
    symbol->visibility = kernel.symbol.visibility;
  return spelled;
}

void ProgramPrinter::spellKernels() {
  constexpr unsigned mostSpecialSgprs = 6;
  llvm::StringMap<MetadataNode> entries = kernelEntries(*program.metadata);
  DescriptorSpeller speller(program.target, assembler);
  for (const KernelEntry &kernel : program.kernels) {
    MetadataNode metadata = entries.lookup(kernel.symbol.name);
    uint64_t stated = metadata[".sgpr_count"].integer().value_or(0);
    unsigned sgprs = used[kernel.entry.piece][Sgprs];
    for (size_t piece : program.reachableFrom({kernel.entry.piece}))
      if (used[piece][Sgprs] <= stated)
        sgprs = std::max(sgprs, used[piece][Sgprs]);
    Origin::KernelRecord &record = origin.kernels[kernel.name];
    record.checksum =
        resourceChecksum(used[kernel.entry.piece], kernel.descriptor, metadata);
    record.specialSgprs =
        stated > sgprs ? std::min<uint64_t>(stated - sgprs, mostSpecialSgprs)
                       : 0;

    std::string lines = "\n";
    if (kernel.place.offset && kernel.place.offset % descriptorSize == 0)
      lines += "\t.p2align 6\n";
    std::string name = quoted(kernel.symbol.name);
    if (std::optional<DescriptorText> block =
            spellBlock(kernel, speller, sgprs)) {
      record.extraBits = block->extraBits;
      lines += text("\t.amdhsa_kernel {0}\n{1}\t.end_amdhsa_kernel\n",
                    quoted(kernel.name), block->directives);
    } else {
      directivesTellWaveSize = false;
      lines += text(
          "; Directives cannot express this descriptor.\n"
          "{0}\t.size {1}, {2}\n{1}:\n{3}",
          declarationOf(kernel.symbol), name, descriptorSize,
          spellDescriptorWords(kernel.descriptor, labels.address(kernel.entry) +
                                                      "@rel64-" + name));
    }
    descriptors[kernel.place.piece][kernel.place.offset] = {lines,
                                                            descriptorSize};
  }
}

void ProgramPrinter::printHeader() {
  out +=
      text("; kiln disassembly, version {0}. 'kiln compile' and 'kiln patch' "
           "take it back.\n",
           Origin::version);
  if (program.hadDebugInformation)
    out += "; The original's debug information is not here.\n";
  out += text("\t.amdgcn_target \"{0}--{1}\"\n"
              "\t.amdhsa_code_object_version {2}\n",
              vendorTriple(Vendor::Amd), program.target.id(), program.version);
  if (!directivesTellWaveSize || program.kernels.empty())
    out += text("\t{0} = {1}\n", Origin::waveSizeSymbol, waveSize);
}

void ProgramPrinter::printSection(const Section &section) {
  if (section.pieces.empty())
    return;
  StringRef type = section.type == SHT_NOBITS       ? "nobits"
                   : section.type == SHT_INIT_ARRAY ? "init_array"
                   : section.type == SHT_FINI_ARRAY ? "fini_array"
                                                    : "progbits";
  bool isPlain = llvm::all_of(section.name, [](char letter) {
    return llvm::isAlnum(letter) || letter == '.' || letter == '_';
  });
  out += text("\n\t.section {0}{1}{0},\"{2}{3}{4}\",@{5}\n",
              isPlain ? "" : "\"", section.name, section.isLoaded() ? "a" : "",
              section.flags & SHF_WRITE ? "w" : "",
              section.isExecutable() ? "x" : "", type);
  for (size_t piece : section.pieces)
    printPiece(out, program, piece, labels, code[piece], descriptors[piece]);
  if (!section.tail.empty())
    out += "\n\t; Padding, for the instruction prefetcher.\n";
  printData(out, section.tail);
}

void ProgramPrinter::printLooseSymbols() {
  for (const Symbol &symbol : program.absoluteSymbols)
    out += text("{0}\t.set {1}, {2}\n", declarationOf(symbol),
                quoted(symbol.name), symbol.value);
  for (const Symbol &symbol : program.undefinedSymbols)
    out += declarationOf(symbol);
  llvm::raw_string_ostream stream(out);
  for (const std::string &producer : program.producers)
    (stream << "\t.ident \"").write_escaped(producer) << "\"\n";
}

/// Whether nothing in it could mean more to YAML or to the assembler's lexer.
static bool isHarmless(DocNode node, unsigned depth = 0) {
  constexpr unsigned deepest = 8;
  auto check = [&](DocNode part) { return isHarmless(part, depth + 1); };
  if (depth > deepest)
    return false;
  if (node.isMap())
    return llvm::all_of(node.getMap(), [&](auto &pair) {
      return check(pair.first) && check(pair.second);
    });
  if (node.isArray())
    return llvm::all_of(node.getArray(), check);
  if (!node.isString())
    return node.getKind() == llvm::msgpack::Type::UInt ||
           node.getKind() == llvm::msgpack::Type::Boolean;
  StringRef string = node.getString();
  return !string.empty() && !string.starts_with(".end") &&
         llvm::all_of(string, [](char letter) {
           return llvm::isAlnum(letter) || StringRef("_.-+:").contains(letter);
         });
}

void ProgramPrinter::printMetadata() {
  llvm::msgpack::Document &document = *program.metadata;
  if (document.getRoot().isEmpty())
    return;
  std::string note = metadataNote(document);
  std::string yaml = "\t.amdgpu_metadata\n";
  llvm::raw_string_ostream stream(yaml);
  document.toYAML(stream);
  yaml += "\t.end_amdgpu_metadata\n";
  // Parsing YAML is slow, so only doubtful metadata is tried out.
  bool isUsual = isHarmless(document.getRoot()) &&
                 llvm::AMDGPU::HSAMD::V3::MetadataVerifier(/*Strict=*/true)
                     .verify(document.getRoot());
  if (isUsual || (StringRef(yaml).count(".end_amdgpu_metadata") == 1 &&
                  assembler.assemble(yaml, ".note") == note)) {
    out += "\n" + yaml;
    return;
  }
  out += "\n; The assembler would change or refuse this metadata as YAML, so "
         "its bytes follow.\n";
  for (StringRef line : llvm::split(yaml, '\n'))
    if (!line.contains("amdgpu_metadata"))
      out += "; " + printable(line) + "\n";
  out += "\t.section .note,\"a\",@note\n\t.p2align 2\n";
  printData(out, note);
}

void ProgramPrinter::printOrigin() {
  origin.sections = program.layout;
  for (const Section &section : program.sections)
    for (size_t index : section.pieces) {
      const Piece &piece = program.pieces[index];
      for (const auto &[offset, reference] : piece.references)
        origin.hasUndefinedSymbols |= !reference.target;
      for (const Symbol &symbol : piece.symbols)
        if (symbol.type == STT_FUNC && !piece.isKernel)
          origin.functions[symbol.name] = used[index];
    }
  out += "\n; For kiln: what it takes to build the original bytes again.\n" +
         origin.toAssembly();
}

std::string printProgram(MovableCode &program, InstructionPools &pools) {
  ProgramPrinter printer(program, pools);
  printer.decode();
  printer.spellKernels();
  printer.printHeader();
  // Code is what a reader comes for.
  for (bool executable : {true, false})
    for (const Section &section : program.sections)
      if (section.isExecutable() == executable)
        printer.printSection(section);
  printer.printLooseSymbols();
  printer.printMetadata();
  printer.printOrigin();
  return std::move(printer.out);
}

} // namespace kiln::rewrite
