#pragma once

#include "Support/Assert.h"

#include "llvm/ADT/StringRef.h"

#include <memory>
#include <string>

namespace kiln {

/// Immutable bytes that are cheap to copy and to slice.
class Blob {
public:
  Blob() = default;
  explicit Blob(std::string bytes) {
    auto stored = std::make_shared<const std::string>(std::move(bytes));
    view = *stored;
    owner = std::move(stored);
  }
  Blob(std::shared_ptr<const void> owner, llvm::StringRef view)
      : owner(std::move(owner)), view(view) {}

  llvm::StringRef str() const { return view; }
  size_t size() const { return view.size(); }
  bool empty() const { return view.empty(); }

  Blob slice(llvm::StringRef part) const {
    KILN_ASSERT((part.empty() ||
                 (part.begin() >= view.begin() && part.end() <= view.end())) &&
                "a slice would outlive bytes that the blob does not own");
    return {owner, part};
  }

private:
  std::shared_ptr<const void> owner;
  llvm::StringRef view = "";
};

} // namespace kiln
