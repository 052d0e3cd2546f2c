#include "Binary/Ptx.h"

#include "Binary/Detect.h"
#include "Binary/Functions.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

using llvm::StringRef;

namespace kiln {

/// Takes the next word or punctuation mark, passing over comments and strings.
static StringRef takeToken(StringRef &source) {
  while (true) {
    source = source.drop_while(llvm::isSpace);
    if (source.consume_front("//"))
      source = source.split('\n').second;
    else if (source.consume_front("/*"))
      source = source.split("*/").second;
    else if (source.consume_front("\""))
      source = source.split('"').second;
    else
      break;
  }
  auto inWord = [](char c) {
    return llvm::isAlnum(c) || c == '_' || c == '$' || c == '%';
  };
  size_t size =
      source.starts_with(".") || (!source.empty() && inWord(source[0]))
          ? source.find_if_not(inWord, 1)
          : 1;
  StringRef token = source.take_front(size);
  source = source.substr(token.size());
  return token;
}

/// Reads parameters up to the closing parenthesis. Only sizes count: .u64 and
/// .b64 pass the same bytes, and .ptr only promises something about them.
static std::vector<KernelArgument> takeParameters(StringRef &source) {
  std::vector<KernelArgument> parameters;
  KernelArgument parameter;
  uint64_t bits = 0;
  uint64_t count = 1;
  for (StringRef token = takeToken(source); !token.empty();
       token = takeToken(source)) {
    if (token == "[")
      takeToken(source).getAsInteger(0, count);
    else if (token == ".ptr")
      parameter.isPointer = true;
    else if (token.starts_with(".") && token.size() > 2 && !bits)
      token.drop_front(2).getAsInteger(10, bits);
    if ((token == "," || token == ")") && bits) {
      parameter.size = std::exchange(bits, 0) / 8 * std::exchange(count, 1);
      parameter.description = std::to_string(parameter.size) + " bytes";
      parameters.push_back(std::exchange(parameter, {}));
    }
    if (token == ")")
      break;
  }
  return parameters;
}

static std::array<uint32_t, 3> takeBlockSize(StringRef &source) {
  std::array<uint32_t, 3> sizes = {1, 1, 1};
  for (uint32_t &size : sizes) {
    takeToken(source).getAsInteger(0, size);
    source = source.ltrim();
    if (!source.consume_front(","))
      break;
  }
  return sizes;
}

/// For a word whose last character is rare, which `memchr` finds fastest.
static size_t findByEnd(StringRef text, StringRef word) {
  for (size_t at = text.find(word.back()); at != StringRef::npos;
       at = text.find(word.back(), at + 1))
    if (text.take_front(at + 1).ends_with(word))
      return at + 1 - word.size();
  return StringRef::npos;
}

/// Takes all up to and including the next `.entry`; false if there is none.
static bool skipToEntry(StringRef &source) {
  while (true) {
    size_t at = findByEnd(source, ".entry");
    if (at == StringRef::npos)
      return false;
    // Only a block comment reaches past its line, so without one the lines
    // before need no reading.
    StringRef before = source.take_front(at);
    if (findByEnd(before, "/*") == StringRef::npos)
      source = source.drop_front(before.rfind('\n') + 1);
    while (!source.empty() && source.data() <= before.end())
      if (takeToken(source) == ".entry")
        return true;
  }
}

std::vector<KernelSignature> ptxSignatures(StringRef ptx) {
  std::vector<KernelSignature> signatures;
  while (skipToEntry(ptx)) {
    KernelSignature signature{takeToken(ptx).str()};
    StringRef next = takeToken(ptx);
    if (next == "(") {
      signature.arguments = takeParameters(ptx);
      next = takeToken(ptx);
    }
    // Tuning directives come before the body; a declaration has none.
    for (; !next.empty() && next != "{" && next != ";" && next != ".pragma";
         next = takeToken(ptx))
      // MLIR and IREE write a known block size as the maximum.
      if (next == ".reqntid" || next == ".maxntid")
        signature.block = takeBlockSize(ptx);
    if (next != ";")
      signatures.push_back(std::move(signature));
  }
  return signatures;
}

std::map<std::string, StringRef> ptxFunctions(StringRef ptx) {
  std::map<std::string, StringRef> functions;
  for (StringRef first = takeToken(ptx); !first.empty();
       first = takeToken(ptx)) {
    if (first != ".entry" && first != ".func")
      continue;
    // A function's result comes before its name.
    StringRef name = takeToken(ptx);
    if (name == "(") {
      takeParameters(ptx);
      name = takeToken(ptx);
    }
    int depth = 0;
    for (StringRef token = takeToken(ptx);
         !token.empty() && (token != ";" || depth > 0);
         token = takeToken(ptx)) {
      depth += token == "{" ? 1 : 0;
      if (token == "}" && --depth <= 0) {
        functions[name.str()] =
            StringRef(first.begin(), token.end() - first.begin());
        break;
      }
    }
  }
  return functions;
}

std::optional<unsigned> ptxVersion(StringRef ptx) {
  auto [major, minor] = findDirective(ptx, ".version").value_or("").split('.');
  unsigned tens = 0;
  unsigned ones = 0;
  if (major.getAsInteger(10, tens) || minor.consumeInteger(10, ones))
    return std::nullopt;
  return (tens * 10) + ones;
}

std::string ptxVersionName(unsigned version) {
  return text("{0}.{1}", version / 10, version % 10);
}

void addSpillsFromLog(StringRef log,
                      llvm::MutableArrayRef<KernelReport> kernels) {
  llvm::StringMap<KernelReport *> byName;
  for (KernelReport &kernel : kernels)
    byName[kernel.name] = &kernel;
  KernelReport *current = nullptr;
  for (StringRef line : llvm::split(log, '\n')) {
    if (StringRef name = line.split("Function properties for ").second;
        !name.empty()) {
      current = byName.lookup(name.trim());
      continue;
    }
    if (!current)
      continue;
    for (StringRef field : llvm::split(line, ',')) {
      uint64_t bytes = 0;
      field = field.drop_until(llvm::isDigit).trim();
      if (field.consumeInteger(10, bytes))
        continue;
      if (field == " bytes spill stores")
        current->spillStoreBytes = bytes;
      else if (field == " bytes spill loads")
        current->spillLoadBytes = bytes;
    }
  }
}

std::vector<Diagnostic> ptxasDiagnostics(StringRef log) {
  std::vector<Diagnostic> diagnostics;
  // "ptxas FILE, line 7; error   : cause", or "ptxas warning : cause".
  for (StringRef line : llvm::split(log, '\n')) {
    auto [head, message] = line.split(" : ");
    StringRef kind = head.rtrim().rsplit(' ').second;
    if (!head.starts_with("ptxas") ||
        (kind != "warning" && kind != "error" && kind != "fatal") ||
        message.contains("aborted due to errors"))
      continue;
    Diagnostic diagnostic{kind == "warning" ? Severity::Warning
                                            : Severity::Error,
                          ("ptxas: " + message.trim()).str()};
    head.split(", line ").second.consumeInteger(10, diagnostic.line);
    diagnostics.push_back(std::move(diagnostic));
  }
  return diagnostics;
}

} // namespace kiln
