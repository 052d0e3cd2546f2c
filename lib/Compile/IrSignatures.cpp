#include "Compile/IrSignatures.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

using llvm::StringRef;

namespace kiln {

/// Takes a name up to its opening parenthesis.
static std::string takeName(StringRef &header) {
  bool quoted = header.consume_front("\"");
  auto [spelled, rest] = header.split(quoted ? "\"(" : "(");
  header = rest;
  std::string name;
  while (!spelled.empty()) {
    if (spelled.consume_front("\\\\")) {
      name += '\\';
    } else if (spelled.consume_front("\\")) {
      name += static_cast<char>(llvm::hexFromNibbles(spelled[0], spelled[1]));
      spelled = spelled.drop_front(2);
    } else {
      name += spelled[0];
      spelled = spelled.drop_front();
    }
  }
  return name;
}

/// Takes an argument with its attributes and name, and the comma after it.
static StringRef takeArgument(StringRef &list) {
  int depth = 0;
  bool inString = false;
  size_t end = 0;
  for (; end < list.size(); ++end) {
    char c = list[end];
    inString ^= c == '"';
    if (!inString && depth == 0 && (c == ',' || c == ')'))
      break;
    if (!inString)
      depth += StringRef("([{<").count(c) - StringRef(")]}>").count(c);
  }
  StringRef argument = list.take_front(end).trim();
  list = list.substr(end).starts_with(",") ? list.substr(end + 1) : "";
  return argument;
}

static std::string typeOf(StringRef argument) {
  if (!llvm::isAlpha(argument[0]) || argument.contains(" byval(") ||
      argument.contains(" byref("))
    return "";
  bool hasSpace = argument.starts_with("ptr addrspace(");
  return argument.take_front(argument.find(' ', hasSpace ? 4 : 0)).str();
}

IrSignatures readIrSignatures(StringRef ir) {
  IrSignatures signatures;
  for (StringRef line : llvm::split(ir, "\ndefine ")) {
    auto [prefix, header] = line.split('\n').first.split('@');
    if (!prefix.contains("amdgpu_kernel ") && !prefix.contains("ptx_kernel "))
      continue;
    if (line.data() == ir.data())
      continue; // What comes before the first definition.
    std::vector<std::string> &types = signatures[takeName(header)];
    for (StringRef argument = takeArgument(header); !argument.empty();
         argument = takeArgument(header))
      if (!argument.contains("\"amdgpu-hidden-argument\""))
        types.push_back(typeOf(argument));
  }
  return signatures;
}

std::optional<uint64_t> sizeOfIrType(StringRef type) {
  return llvm::StringSwitch<std::optional<uint64_t>>(type)
      .Case("i8", 1)
      .Cases({"i16", "half", "bfloat"}, 2)
      .Cases({"i32", "float"}, 4)
      .Cases({"i64", "double", "ptr", "ptr addrspace(1)"}, 8)
      .Default(std::nullopt);
}

} // namespace kiln
