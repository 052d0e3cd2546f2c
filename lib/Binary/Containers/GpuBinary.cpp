// The objects of MLIR's gpu.binary, read without MLIR, which only the worker
// has. Bytecode keeps the GPU dialect's attributes as text, so it reads alike.

#include "Binary/Containers/ContainerFormats.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace kiln {

/// Takes a string from just after its opening quote. Nothing if it has no end.
static std::optional<StringRef> takeString(StringRef &rest) {
  for (size_t at = 0; at < rest.size(); ++at) {
    if (rest[at] == '\\') {
      ++at;
    } else if (rest[at] == '"') {
      StringRef inside = rest.take_front(at);
      rest = rest.drop_front(at + 1);
      return inside;
    }
  }
  rest = rest.drop_front(rest.size());
  return std::nullopt;
}

/// Takes an object's parameters. Its code is the string outside all brackets.
static bool takeObject(StringRef all, StringRef &rest, ContainerEntry &entry) {
  bool hasCode = false;
  int depth = 1;
  while (depth > 0 && !rest.empty()) {
    bool isChip = entry.targetId.empty() && rest.consume_front("chip = \"");
    if (isChip || rest.consume_front("\"")) {
      std::optional<StringRef> string = takeString(rest);
      if (string && isChip) {
        entry.targetId = string->take_front(64);
      } else if (string && depth == 1) {
        entry.offset = string->data() - all.data();
        entry.size = string->size();
        hasCode = true;
      }
    } else if (!rest.consume_front("->")) {
      depth += StringRef("<[{(").contains(rest[0]) ? 1 : 0;
      depth -= StringRef(">]})").contains(rest[0]) ? 1 : 0;
      rest = rest.drop_front();
    }
  }
  return hasCode && depth == 0;
}

llvm::Expected<Container> readGpuBinaries(const Blob &bytes) {
  Container file{.kind = ContainerKind::GpuBinary, .bytes = bytes};
  StringRef all = bytes.str();
  std::string name;
  for (StringRef rest = all; rest.contains(gpuObjectMark);) {
    auto [before, after] = rest.split(gpuObjectMark);
    rest = after;
    if (before.rsplit('\n').second.ltrim().starts_with("//") ||
        (!before.contains('\n') && before.ltrim().starts_with("//")))
      continue;
    if (StringRef named = before.rsplit("gpu.binary @").second; !named.empty())
      name = named.take_front(256).take_until(llvm::isSpace).trim("\"[<");
    ContainerEntry entry{name,
                         static_cast<uint64_t>(before.end() - all.data())};
    if (!takeObject(all, rest, entry))
      entry.problem = "the #gpu.object is truncated or has no code";
    file.entries.push_back(std::move(entry));
  }
  return file;
}

std::string unescapeMlirString(StringRef escaped) {
  std::string bytes;
  for (size_t at = 0; at < escaped.size(); ++at) {
    if (escaped[at] != '\\' || at + 1 == escaped.size()) {
      bytes += escaped[at];
      continue;
    }
    char first = escaped[++at];
    if (uint8_t byte = 0;
        at + 1 < escaped.size() &&
        llvm::tryGetHexFromNibbles(first, escaped[at + 1], byte)) {
      bytes += static_cast<char>(byte);
      ++at;
    } else {
      bytes += first == 'n' ? '\n' : (first == 't' ? '\t' : first);
    }
  }
  return bytes;
}

} // namespace kiln
