// The `object` stage: settles how to read the assembly, whichever LLVM then
// does so.

#include "Binary/Detect.h"
#include "Codegen/Amd/EditedAssembly.h"
#include "Codegen/Amd/NewerAssembly.h"
#include "Codegen/CodeGenerator.h"
#include "Codegen/StageLoop.h"
#include "Codegen/Stages.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace kiln {

/// The number after `directive`, unless it is missing or an expression.
static std::optional<uint64_t> numberAfter(StringRef source,
                                           StringRef directive) {
  uint64_t number = 0;
  if (findDirective(source, directive).value_or("").getAsInteger(0, number))
    return std::nullopt;
  return number;
}

/// What the assembly says wins over a default, and must agree with an option.
static llvm::Expected<unsigned> settle(const Compilation &compilation,
                                       Option option, StringRef directive,
                                       std::optional<uint64_t> written,
                                       unsigned fallback) {
  std::optional<uint64_t> wanted = compilation.options.integer(option);
  if (written && wanted && *written != *wanted)
    return fail({.message = text("--{0} is {1}, but the assembly is for {2}",
                                 infoOf(option).key, *wanted, *written),
                 .anchors = {directive.str()}});
  return written.value_or(wanted.value_or(fallback));
}

/// Older compilers wrote no version directive, but metadata 1.1 means 4.
static std::optional<uint64_t> writtenCodeObjectVersion(StringRef source) {
  if (auto version = numberAfter(source, ".amdhsa_code_object_version"))
    return version;
  std::string digits;
  llvm::copy_if(
      source.split("amdhsa.version:").second.take_until(llvm::isAlpha),
      std::back_inserter(digits), llvm::isDigit);
  return digits == "11" ? std::optional(4) : std::nullopt;
}

constexpr llvm::StringLiteral wave32 = ".amdhsa_wavefront_size32";

static std::optional<uint64_t> writtenWaveSize(StringRef source) {
  if (std::optional<uint64_t> flag = numberAfter(source, wave32))
    return *flag ? 32 : 64;
  return numberAfter(source, (Origin::waveSizeSymbol + " =").str());
}

static llvm::Expected<CodeGenerator::Key>
settingsOfText(const Compilation &compilation) {
  StringRef source = compilation.artifact.bytes.str();
  const Target &target = compilation.target;
  std::optional<uint64_t> written = writtenWaveSize(source);
  KILN_ASSIGN(unsigned waveSize, settle(compilation, Option::WaveSize, wave32,
                                        written, target.amd->family.waveSize));
  KILN_ASSIGN(unsigned version, settle(compilation, Option::CodeObjectVersion,
                                       ".amdhsa_code_object_version",
                                       writtenCodeObjectVersion(source),
                                       compilation.defaultCodeObjectVersion()));
  if (version < (target.amd->isGeneric() ? 6 : 4) || version > 6)
    return fail({.message = text("{0} cannot have code object version {1}",
                                 target.id(), version),
                 .anchors = {".amdhsa_code_object_version"}});
  std::vector<std::string> features = target.llvmFeatures();
  features.push_back(text("+wavefrontsize{0}", waveSize));
  for (StringRef feature :
       llvm::split(compilation.options.text(Option::Features), ','))
    if (!feature.empty())
      features.push_back(feature.str());
  return CodeGenerator::Key{Vendor::Amd,
                            target.chip(),
                            std::move(features),
                            compilation.options.optLevel(),
                            version,
                            compilation.options.flag(Option::AsmVerbose)};
}

/// From gfx11 on, 16-bit operands are written as v0.l or as v0, an assembler
/// takes only one of these forms, and no directive says which. The likelier
/// form comes first; "" is the assembler's own choice.
static std::vector<StringRef> true16Features(const Compilation &compilation) {
  if (compilation.target.amd->isaVersion() < 11000)
    return {""};
  if (namesHalves(compilation.artifact.bytes.str()))
    return {"+real-true16", "-real-true16"};
  return {"", "-real-true16", "+real-true16"};
}

llvm::Expected<Assembled> assemble(const Compilation &compilation) {
  if (!compilation.artifactIsUsers && compilation.generator)
    return compilation.table.assembleFor(compilation, *compilation.generator);
  KILN_ASSIGN(CodeGenerator::Key settings, settingsOfText(compilation));
  std::vector<Diagnostic> fewest;
  for (StringRef feature : true16Features(compilation)) {
    CodeGenerator::Key key = settings;
    if (!feature.empty())
      key.features.push_back(feature.str());
    KILN_ASSIGN(std::shared_ptr<CodeGenerator> generator,
                CodeGenerator::get(key));
    llvm::Expected<Assembled> assembled =
        compilation.table.assembleFor(compilation, *generator);
    if (assembled)
      return assembled;
    std::vector<Diagnostic> errors;
    takeDiagnostics(assembled.takeError(), errors);
    if (fewest.empty() || errors.size() < fewest.size())
      fewest = std::move(errors);
  }
  return takeErrors(fewest);
}

std::vector<std::pair<std::string, int64_t>>
definedSymbols(const Compilation &compilation,
               std::vector<Diagnostic> &warnings) {
  StringRef source = compilation.artifact.bytes.str();
  std::map<std::string, int64_t> symbols;
  for (StringRef define : compilation.task.defines) {
    auto [name, spelled] = define.split('=');
    // Each symbol goes into the binary, so one for another input stays out.
    bool isUsed = source.contains(name) || mayIncludeFiles(source);
    int64_t value = 1;
    if (isUsed && (!define.contains('=') || !spelled.getAsInteger(0, value)))
      symbols[name.str()] = value;
    else
      warnings.push_back(
          {Severity::Warning,
           text("-D {0} has no effect: {1}", define,
                isUsed ? "a symbol's value must be an integer, and only a .S "
                         "file has macros"
                       : "the assembly does not use it"),
           compilation.origin.str()});
  }
  return {symbols.begin(), symbols.end()};
}

static llvm::Error locate(Compilation &compilation,
                          const Assembled &assembled) {
  KILN_ASSIGN(Elf elf, Elf::read(assembled.object.str()));
  std::map<std::pair<StringRef, uint64_t>, const TracedInstruction *> byPlace;
  for (const TracedInstruction &instruction : assembled.instructions)
    byPlace[{instruction.section, instruction.offset}] = &instruction;
  for (const auto &[name, offset] : compilation.task.locates) {
    std::optional<SourceLine> &line = compilation.made.lines.emplace_back();
    const Elf::Symbol *symbol = elf.findSymbol(name);
    if (!symbol || symbol->entry->st_shndx >= elf.sections.size())
      continue;
    auto found = byPlace.find({elf.sections[symbol->entry->st_shndx].name,
                               symbol->entry->st_value + offset});
    if (found != byPlace.end() && found->second->line)
      line = {found->second->file, found->second->line};
  }
  return llvm::Error::success();
}

llvm::Error assembleAmd(Compilation &compilation) {
  KILN_ASSIGN(Assembled assembled, assemble(compilation));
  llvm::append_range(compilation.result.diagnostics, assembled.warnings);
  if (!compilation.task.locates.empty())
    KILN_TRY(locate(compilation, assembled));
  if (compilation.artifactIsUsers) {
    KILN_ASSIGN(assembled.object, reconcileEdits(compilation, assembled));
  }
  compilation.produce({Format::AmdObject, assembled.object});
  return llvm::Error::success();
}

} // namespace kiln
