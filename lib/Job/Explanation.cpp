#include "Job/Explanation.h"

namespace kiln {

std::string Explanation::Site::describe() const {
  if (line)
    return text("{0}:{1}", file, line);
  return instruction.empty()
             ? "its inputs"
             : llvm::StringRef(instruction).split(' ').first.str();
}

} // namespace kiln
