#include "Binary/Nvidia/Ptx.h"

#include "Binary/Detect.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace kiln {

bool isPtxWordLetter(char letter) {
  return llvm::isAlnum(letter) || letter == '_' || letter == '$' ||
         letter == '%';
}

StringRef takePtxToken(StringRef &source) {
  auto skipPast = [&](StringRef end) {
    source = source.substr(source.find(end)).substr(end.size());
  };
  while (true) {
    source = source.drop_while(llvm::isSpace);
    if (source.consume_front("//"))
      skipPast("\n");
    else if (source.consume_front("/*"))
      skipPast("*/");
    else
      break;
  }
  StringRef start = source;
  if (source.consume_front("\""))
    skipPast("\"");
  else if (source.consume_front(".") ||
           (!source.empty() && isPtxWordLetter(source[0])))
    source = source.drop_while(isPtxWordLetter);
  else
    source = source.substr(1);
  return start.drop_back(source.size());
}

/// Reads parameters up to the closing parenthesis. Only sizes count: .u64 and
/// .b64 pass the same bytes, and .ptr only promises something about them.
static std::vector<KernelArgument> takeParameters(StringRef &source) {
  std::vector<KernelArgument> parameters;
  KernelArgument parameter;
  uint64_t bits = 0;
  uint64_t count = 1;
  for (StringRef token = takePtxToken(source); !token.empty();
       token = takePtxToken(source)) {
    if (token == "[")
      takePtxToken(source).getAsInteger(0, count);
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
    takePtxToken(source).getAsInteger(0, size);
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
      if (takePtxToken(source) == ".entry")
        return true;
  }
}

std::vector<KernelSignature> ptxSignatures(StringRef ptx) {
  std::vector<KernelSignature> signatures;
  while (skipToEntry(ptx)) {
    KernelSignature signature{takePtxToken(ptx).str()};
    StringRef next = takePtxToken(ptx);
    if (next == "(") {
      signature.arguments = takeParameters(ptx);
      next = takePtxToken(ptx);
    }
    // Tuning directives come before the body; a declaration has none.
    for (; !next.empty() && next != "{" && next != ";" && next != ".pragma";
         next = takePtxToken(ptx))
      if (next == ".reqntid" || (next == ".maxntid" && !signature.block)) {
        signature.block = takeBlockSize(ptx);
        signature.blockIsLimit = next == ".maxntid";
      }
    if (next != ";")
      signatures.push_back(std::move(signature));
  }
  return signatures;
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

} // namespace kiln
