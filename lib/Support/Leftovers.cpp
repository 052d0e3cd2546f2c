#include "Support/Leftovers.h"

#include <vector>

namespace kiln {

static std::vector<std::shared_ptr<void>> &leftovers() {
  static auto &objects = *new std::vector<std::shared_ptr<void>>;
  return objects;
}

void freeLater(std::shared_ptr<void> object) {
  leftovers().push_back(std::move(object));
}

void freeLeftovers() {
  for (std::shared_ptr<void> &object : leftovers())
    object.reset();
  leftovers().clear();
}

} // namespace kiln
