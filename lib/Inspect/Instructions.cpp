#include "Inspect/Instructions.h"

#include "Binary/Functions.h"
#include "Binary/Nvidia/PtxKernels.h"
#include "Inspect/ImageText.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

using llvm::StringRef;

namespace kiln {

/// Labels are numbered through a whole image, so that one more anywhere would
/// change all later functions. This numbers them within `lines`, and drops the
/// function's own number.
static void localizeLabels(std::vector<std::string> &lines) {
  llvm::StringMap<size_t> sassLabels;
  for (std::string &line : lines) {
    for (StringRef prefix : {".LBB", ".Lpc", ".Ldata", "$L__BB", ".L_x_"}) {
      size_t at = line.find(prefix);
      if (at == std::string::npos)
        continue;
      at += prefix.size();
      StringRef number = StringRef(line).substr(at).take_while(llvm::isDigit);
      std::string local;
      if (prefix == ".L_x_")
        local = std::to_string(
            sassLabels.try_emplace(number, sassLabels.size()).first->second);
      line.replace(at, number.size(), local);
    }
  }
}

static StringRef unquoted(StringRef name) { return name.trim().trim('"'); }

/// A kernel's descriptor follows its code.
static Instructions splitAssembly(StringRef assembly) {
  Instructions functions;
  std::vector<std::string> *current = nullptr;
  StringRef previous;
  for (StringRef line : llvm::split(assembly, '\n')) {
    StringRef words = line.trim();
    if (words.ends_with(":") && previous.ends_with("@function"))
      current = &functions[unquoted(words.drop_back()).str()];
    else if (words.consume_front(".amdhsa_kernel "))
      current = &functions[unquoted(words).str()];
    else if (words.empty() || words.starts_with(".size") ||
             words == ".end_amdhsa_kernel")
      current = nullptr;
    else if (current)
      current->push_back((words.ends_with(":") ? "" : "  ") + words.str());
    previous = words;
  }
  return functions;
}

static Instructions splitSass(StringRef sass) {
  Instructions functions;
  std::vector<std::string> *current = nullptr;
  for (StringRef line : llvm::split(sass, '\n')) {
    line = line.trim();
    if (line.starts_with(".text.") && line.ends_with(":"))
      current = &functions[line.drop_front(6).drop_back().str()];
    else if (line.starts_with("//--"))
      current = nullptr;
    else if (current && line.starts_with("/*"))
      current->push_back("  " + line.split("*/").second.ltrim().str());
    else if (current && line.ends_with(":"))
      current->push_back(line.str());
  }
  return functions;
}

static Instructions splitPtx(StringRef ptx) {
  Instructions functions;
  for (const auto &[name, body] : ptxFunctions(ptx))
    for (StringRef line : llvm::split(body, '\n'))
      functions[name].push_back(line.rtrim().str());
  return functions;
}

llvm::Expected<Instructions> instructionsOf(const Context &context,
                                            const FoundImage &image) {
  KILN_ASSIGN(Artifact code, image.load());
  KILN_ASSIGN(ImageText listing, imageAsText(context, code));
  auto *split = code.format == Format::Cubin ? splitSass : splitAssembly;
  Instructions functions =
      (code.format == Format::Ptx ? splitPtx : split)(listing.text.str());
  for (auto &[name, lines] : functions)
    localizeLabels(lines);
  return functions;
}

} // namespace kiln
