#include "Support/Environment.h"

#include "llvm/ADT/StringExtras.h"

#include <unistd.h>

namespace kiln {

Environment::Environment() {
  for (char **entry = environ; entry && *entry; ++entry)
    entries.emplace_back(*entry);
}

llvm::StringRef Environment::get(llvm::StringRef name) const {
  for (llvm::StringRef entry : entries)
    if (entry.consume_front(name) && entry.consume_front("="))
      return entry;
  return "";
}

std::vector<std::string>
Environment::select(llvm::ArrayRef<llvm::StringRef> names) const {
  std::vector<std::string> selected;
  for (llvm::StringRef name : names)
    if (llvm::StringRef value = get(name); !value.empty())
      selected.push_back((name + "=" + value).str());
  return selected;
}

std::vector<std::string> Environment::programFolders() const {
  std::vector<std::string> folders;
  for (llvm::StringRef folder : llvm::split(get("PATH"), ':'))
    if (!folder.empty())
      folders.push_back(folder.str());
  return folders;
}

} // namespace kiln
