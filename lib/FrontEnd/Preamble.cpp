#include "FrontEnd/Preamble.h"

#include "FrontEnd/SourceFlags.h"
#include "Support/Files.h"
#include "Support/Text.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using llvm::StringRef;

namespace kiln {

static StringRef firstLine(StringRef source) {
  return source.take_front(source.find_first_of("\r\n"));
}

/// A backslash, or its trigraph, joins the next line to this one.
static bool isContinued(StringRef line) {
  return line.rtrim().ends_with("\\") || line.rtrim().ends_with("?\?/");
}

/// Stops at a comment whose end may be in doubt.
static StringRef skipComments(StringRef source) {
  while (true) {
    source = source.ltrim();
    size_t end =
        source.starts_with("/*") ? source.find("*/", 2) : StringRef::npos;
    if (source.starts_with("//") && !isContinued(firstLine(source)))
      source = source.drop_front(firstLine(source).size());
    else if (end != StringRef::npos &&
             !source.take_front(end).contains("*\\") &&
             !source.take_front(end).contains("*?\?/"))
      source = source.drop_front(end + 2);
    else
      return source;
  }
}

Preamble findPreamble(StringRef source, size_t start, StringRef path) {
  Preamble preamble;
  StringRef rest = source.substr(start);
  while (true) {
    rest = skipComments(rest);
    StringRef line = firstLine(rest);
    std::optional<Include> include = parseInclude(line);
    if (!include || isContinued(line))
      return preamble;
    StringRef after =
        line.substr(include->name.end() + 1 - line.begin()).ltrim();
    if (!after.empty() && !after.starts_with("//"))
      return preamble;
    if (include->quoted && !include->name.starts_with("/")) {
      std::string beside =
          joinPath(llvm::sys::path::parent_path(path), include->name);
      if (llvm::sys::fs::exists(beside))
        return preamble;
      preamble.absent.push_back({std::move(beside), FileRead::Absent});
    }
    preamble.directives +=
        text(include->quoted ? "#include \"{0}\"\n" : "#include <{0}>\n",
             include->name);
    preamble.lines.push_back(lineAt(source, line.begin() - source.begin()));
    preamble.size = line.end() - source.begin();
    rest = rest.drop_front(line.size());
  }
}

} // namespace kiln
