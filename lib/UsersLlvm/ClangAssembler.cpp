#include "UsersLlvm/ClangAssembler.h"

#include "Codegen/CodeGenerator.h"
#include "Rewrite/InstructionPool.h"
#include "UsersLlvm/RunClang.h"

using llvm::StringRef;

namespace kiln {

/// Another assembler cannot be watched at work, so this reads what it made.
/// Which function a call goes to is left open.
static llvm::Expected<std::vector<TracedInstruction>>
traceObject(const Blob &object, const Target &target, unsigned waveSize) {
  using isa::Instruction;
  KILN_ASSIGN(Elf elf, Elf::read(object.str()));
  rewrite::InstructionPool pool(target, waveSize, codeObjectVersion(elf));
  std::vector<TracedInstruction> traced;
  for (const Elf::Symbol &symbol : elf.symbols) {
    if ((symbol.entry->getType() != llvm::ELF::STT_FUNC &&
         !elf.findSymbol((symbol.name + ".kd").str())) ||
        symbol.entry->st_shndx >= elf.sections.size())
      continue;
    const Elf::Section &section = elf.sections[symbol.entry->st_shndx];
    // The function ends where no branch so far goes beyond a way out.
    uint64_t furthest = symbol.entry->st_value;
    for (uint64_t offset = furthest;
         offset <= furthest && offset + 4 <= section.bytes.size();) {
      StringRef code = section.bytes.substr(offset);
      const Instruction &next = pool.decodeForText(code);
      traced.push_back({.section = section.name.str(),
                        .offset = offset,
                        .text = next.text,
                        .registers = next.counts(),
                        .isIndirectCall = next.callsThroughRegisters()});
      offset += next.size;
      auto words =
          static_cast<int16_t>(llvm::support::endian::read16le(code.data()));
      if (next.kind == Instruction::Branch && words >= 0)
        furthest = std::max(furthest, offset + (4 * words));
      if (next.fallsThrough)
        furthest = std::max(furthest, offset);
    }
  }
  return traced;
}

static std::vector<std::string>
argumentsFor(const Compilation &compilation, const CodeGenerator::Key &settings,
             std::vector<Diagnostic> &warnings) {
  std::vector<std::string> arguments = {
      "-cc1as",    "-triple",     vendorTriple(Vendor::Amd).str(),
      "-filetype", "obj",         "-mrelocation-model",
      "pic",       "-target-cpu", settings.chip,
      "-o",        "-",           "-"};
  for (const std::string &feature : settings.features)
    arguments.insert(arguments.end(), {"-target-feature", feature});
  for (const std::string &folder : compilation.task.includeFolders)
    arguments.insert(arguments.end(), {"-I", folder});
  for (const auto &[name, value] : definedSymbols(compilation, warnings))
    arguments.insert(arguments.end(),
                     {"--defsym", text("{0}={1}", name, value)});
  for (const std::string &option : compilation.options.list(Option::Mllvm))
    arguments.insert(arguments.end(), {"-mllvm", option});
  return arguments;
}

llvm::Expected<Assembled> assembleWithClang(const Compilation &compilation,
                                            CodeGenerator &generator) {
  const CodeGenerator::Key &settings = generator.settings();
  bool isUsers = compilation.artifactIsUsers;
  // Of the files that clang opens, this tells which the assembly included.
  // kiln's own assembler opens those, even if it lacks an instruction.
  if (isUsers && !compilation.task.includeFolders.empty())
    llvm::consumeError(assembleInProcess(compilation, generator).takeError());

  Assembled assembled;
  KILN_ASSIGN(
      ClangOutput output,
      runClang(
          compilation.job,
          {.arguments = argumentsFor(compilation, settings, assembled.warnings),
           .input = Blob(text(".amdhsa_code_object_version {0}\n{1}\n",
                              settings.codeObjectVersion,
                              compilation.artifact.bytes.str())),
           .label = isUsers ? compilation.origin : ""}));
  for (Diagnostic &diagnostic : output.diagnostics) {
    if (diagnostic.file == compilation.origin && diagnostic.line > 0)
      --diagnostic.line;
    if (diagnostic.file.empty())
      diagnostic.file = compilation.origin;
  }
  KILN_TRY(takeErrors(output.diagnostics));
  llvm::append_range(assembled.warnings, output.diagnostics);
  assembled.object = output.bytes;
  if (isUsers) {
    bool isWave32 = llvm::is_contained(settings.features, "+wavefrontsize32");
    KILN_ASSIGN(
        assembled.instructions,
        traceObject(output.bytes, compilation.target, isWave32 ? 32 : 64));
  }
  return assembled;
}

} // namespace kiln
