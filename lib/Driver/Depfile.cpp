#include "Driver/Depfile.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace kiln {

std::vector<std::string> parseDepfile(StringRef content) {
  std::vector<std::string> paths(1);
  for (StringRef rest = content.split(": ").second; !rest.empty();) {
    if (rest.consume_front("\\\n") || rest.consume_front(" ") ||
        rest.consume_front("\n")) {
      paths.emplace_back();
      continue;
    }
    if (rest.starts_with("\\ ") || rest.starts_with("\\#") ||
        rest.starts_with("$$"))
      rest = rest.drop_front();
    paths.back() += rest.front();
    rest = rest.drop_front();
  }
  std::erase(paths, "");
  return paths;
}

static std::string escape(StringRef path) {
  std::string escaped;
  for (char c : path) {
    if (c == '$')
      escaped += '$';
    else if (c == ' ' || c == '#' || c == ':')
      escaped += '\\';
    // Make has no way to write a line end in a name.
    escaped += c == '\n' ? '?' : c;
  }
  return escaped;
}

std::string writeDepfile(llvm::ArrayRef<std::string> targets,
                         const std::set<std::string> &prerequisites) {
  std::string rules = llvm::join(llvm::map_range(targets, escape), " ") + ":";
  for (const std::string &path : prerequisites)
    rules += " \\\n  " + escape(path);
  rules += "\n";
  // Without these, Make would stop at a header that has since been deleted.
  for (const std::string &path : prerequisites)
    rules += escape(path) + ":\n";
  return rules;
}

} // namespace kiln
