#include "Binary/Detect.h"

#include "Binary/Amd/NewerTriples.h"
#include "Binary/Containers/Packages.h"
#include "Binary/Image.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/BinaryFormat/ELF.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/Path.h"

using llvm::StringRef;

namespace kiln {

static Format detectElf(StringRef bytes) {
  using llvm::support::endian::read16le;
  if (bytes.size() < 20)
    return Format::Unknown;
  bool relocatable = read16le(bytes.data() + 16) == llvm::ELF::ET_REL;
  switch (read16le(bytes.data() + 18)) {
  case llvm::ELF::EM_AMDGPU:
    return relocatable ? Format::AmdObject : Format::CodeObject;
  case llvm::ELF::EM_CUDA:
    return Format::Cubin;
  case llvm::ELF::EM_X86_64:
    return Format::HostBinary;
  default:
    return Format::Unknown;
  }
}

std::optional<Format> detectBinary(StringRef bytes) {
  if (bytes.starts_with("\177ELF"))
    return detectElf(bytes);
  if (bytes.starts_with("BC\xC0\xDE") || bytes.starts_with("\xDE\xC0\x17\x0B"))
    return Format::LlvmBitcode;
  if (bytes.starts_with("ML\xEFR"))
    return Format::MlirBytecode;
  if (bytes.starts_with(offloadMagic))
    return Format::OffloadBinary;
  if (bytes.starts_with("!<arch>\n"))
    return Format::HostBinary;
  return std::nullopt;
}

static Format detectLine(StringRef line) {
  auto startsWithAny = [&](std::initializer_list<StringRef> prefixes) {
    return llvm::any_of(
        prefixes, [&](StringRef prefix) { return line.starts_with(prefix); });
  };
  if (startsWithAny({"; ModuleID", "source_filename", "target triple",
                     "target datalayout", "define ", "declare "}))
    return Format::LlvmText;
  if (startsWithAny({"module {", "module @", "module attributes", "gpu.module",
                     "llvm.func", "llvm.mlir.", "func.func", "builtin.module",
                     "\"builtin.module\"", "\"gpu.module\""}))
    return Format::MlirText;
  if (startsWithAny({".amdgcn_target", ".amdhsa_", ".amdgpu_", "s_endpgm"}))
    return Format::AmdAssembly;
  if (StringRef rest = line; rest.consume_front(".version") &&
                             !rest.ltrim().empty() &&
                             llvm::isDigit(rest.ltrim()[0]))
    return Format::Ptx;
  if (startsWithAny(
          {"pushq", "movq", "callq", "retq", ".intel_syntax", ".att_syntax"}))
    return Format::HostAssembly;
  if (startsWithAny({"__kernel ", "kernel void"}))
    return Format::OpenCl;
  if (startsWithAny({"#include", "__global__", "__device__", "extern \"C\"",
                     "template <", "template<", "namespace "}))
    return Format::Cxx;
  return Format::Unknown;
}

/// Takes the next line that has code, without any comment of C's before that.
static StringRef takeCodeLine(StringRef &source) {
  while (true) {
    source = source.ltrim();
    if (source.consume_front("/*"))
      source = source.split("*/").second;
    else if (source.starts_with("//"))
      source = source.split('\n').second;
    else
      break;
  }
  auto [line, rest] = source.split('\n');
  // A comment may also start at the end of a line, and go on.
  StringRef code = line.split("//").first.split(';').first.split('"').first;
  size_t comment = code.find("/*");
  source = comment == StringRef::npos ? rest : source.substr(comment);
  return line;
}

/// `named` is what the file's extension stands for.
static Format detectText(StringRef source, Format named) {
  while (!source.empty()) {
    StringRef line = takeCodeLine(source);
    Format found = detectLine(line);
    // In assembly these are a comment, or for the preprocessor.
    if (named == Format::AmdAssembly &&
        (line.starts_with(";") || line.starts_with("#")))
      continue;
    if (found == Format::Unknown && line.starts_with(";"))
      continue;
    // C's strings and disabled lines can hold anything, so only its start
    // tells.
    if (found != Format::Unknown || isSource(named))
      return found;
  }
  return Format::Unknown;
}

/// Takes a value of `-x`, or an extension with its dot.
static Format textFormatNamed(StringRef name) {
  return llvm::StringSwitch<Format>(name)
      .Cases({"llvm", ".ll"}, Format::LlvmText)
      .Cases({"mlir", ".mlir"}, Format::MlirText)
      .Cases({"asm", ".s", ".asm", ".amdgcn"}, Format::AmdAssembly)
      .Cases({"ptx", ".ptx"}, Format::Ptx)
      .Cases({"hip", ".hip"}, Format::Hip)
      .Cases({"cuda", ".cu"}, Format::Cuda)
      .Cases({"opencl", "cl", ".cl"}, Format::OpenCl)
      .Cases({"c++", ".cpp", ".cc", ".cxx"}, Format::Cxx)
      .Case(".c", Format::C)
      .Case("host-asm", Format::HostAssembly)
      .Default(Format::Unknown);
}

Artifact detect(const Blob &bytes, StringRef name, StringRef language,
                Encoding *encoding) {
  if (std::optional<Format> format = detectBinary(bytes.str()))
    return {*format, bytes};
  Blob source = decodeText(bytes, encoding);
  // Vendors' tools count the terminator as part of PTX.
  source = source.slice(source.str().rtrim('\0'));
  if (source.str().contains('\0'))
    return {Format::Unknown, bytes};
  source = withClassicTargetIds(source);
  if (!language.empty())
    return {textFormatNamed(language), source};
  Format named = textFormatNamed(llvm::sys::path::extension(name).lower());
  Format found = detectText(source.str(), named);
  // Content tells C's family from the rest, but hardly its members apart.
  bool nameKnowsBetter =
      found == Format::Unknown || (isSource(found) && isSource(named));
  return {nameKnowsBetter ? named : found, source};
}

std::optional<StringRef> findDirective(StringRef source, StringRef directive) {
  for (size_t at = source.find(directive); at != StringRef::npos;
       at = source.find(directive, at + 1)) {
    StringRef indent = source.slice(source.rfind('\n', at) + 1, at);
    StringRef rest = source.substr(at + directive.size()).split('\n').first;
    if (indent.trim().empty() && (rest.empty() || llvm::isSpace(rest[0])))
      return rest.split(';').first.split("//").first.trim();
  }
  return std::nullopt;
}

llvm::Expected<std::optional<Target>> declaredTarget(const Artifact &artifact) {
  StringRef source = artifact.bytes.str();
  if (infoOf(artifact.format).stage > Stage::Asm)
    return imageTarget(artifact);
  if (infoOf(artifact.format).stage < Stage::Asm)
    return std::nullopt;
  bool ptx = artifact.format == Format::Ptx;
  std::optional<StringRef> operand =
      findDirective(source, ptx ? ".target" : ".amdgcn_target");
  if (!operand)
    return std::nullopt;
  StringRef id = operand->split(',').first.trim("\" \t");
  id.consume_front("amdgcn-amd-amdhsa--");
  llvm::Expected<Target> target = Target::parse(id);
  if (!target)
    return fail({.message = llvm::toString(target.takeError()),
                 .line = lineAt(source, operand->data() - source.data())});
  return *target;
}

bool canBuildAs(Format format, const Target &declared, const Target &wanted) {
  if (declared.amd || wanted.amd)
    return declared == wanted;
  // A cubin does not always record its suffix.
  if (format == Format::Cubin)
    return declared.nvidia == wanted.nvidia &&
           (!declared.suffix || declared.suffix == wanted.suffix);
  if (declared.suffix == 'a')
    return declared == wanted;
  if (declared.suffix == 'f' &&
      declared.nvidia->sm / 10 != wanted.nvidia->sm / 10)
    return false;
  return declared.nvidia->sm <= wanted.nvidia->sm;
}

bool mayIncludeFiles(StringRef assembly) {
  return llvm::any_of(llvm::split(assembly, '.'), [](StringRef rest) {
    return rest.starts_with_insensitive("include") ||
           rest.starts_with_insensitive("incbin");
  });
}

} // namespace kiln
