#include "UserFiles/Depfile.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace kiln {

std::vector<std::string> parseDepfile(StringRef content) {
  std::vector<std::string> paths(1);
  // clang leaves a line end in a name as it is.
  for (StringRef rest = content.split(": ").second.rtrim('\n');
       !rest.empty();) {
    if (rest.consume_front("\\\n") || rest.consume_front(" ")) {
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

/// Make has no way to write some characters in a name, but it takes '?' for any
/// one. It is harmless to Ninja too, which then always rebuilds.
static std::string escape(StringRef path, StringRef alsoSpecial) {
  std::string escaped;
  for (auto [index, c] : llvm::enumerate(path)) {
    bool isSpecial = static_cast<unsigned char>(c) < ' ' ||
                     StringRef(";|\\").contains(c) || alsoSpecial.contains(c) ||
                     (index == 0 && c == '~') ||
                     (index + 1 == path.size() && (c == ')' || c == '&'));
    if (c == '$')
      escaped += '$';
    else if (c == ' ' || c == '#' || c == ':')
      escaped += '\\';
    escaped += isSpecial ? '?' : c;
  }
  return escaped;
}

std::string writeDepfile(llvm::ArrayRef<std::string> targets,
                         const std::set<std::string> &prerequisites) {
  // In a target, '%' makes a pattern. There and in the first prerequisite, '='
  // sets a variable.
  std::vector<StringRef> ordered(prerequisites.begin(), prerequisites.end());
  std::ranges::stable_partition(
      ordered, [](StringRef path) { return !path.contains('='); });
  std::string rules;
  for (const std::string &target : targets)
    rules += (rules.empty() ? "" : " ") + escape(target, "%=");
  rules += ":";
  for (auto [index, path] : llvm::enumerate(ordered))
    rules += " \\\n  " + escape(path, index == 0 ? "=" : "");
  rules += "\n";
  // Without these, Make would stop at a header that has since been deleted.
  for (StringRef path : ordered)
    if (path.find_first_of("%=") == StringRef::npos)
      rules += escape(path, "") + ":\n";
  return rules;
}

} // namespace kiln
