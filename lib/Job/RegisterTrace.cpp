#include "Job/RegisterTrace.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/Path.h"

namespace kiln {

void setLine(RegisterTrace &trace, RegisterTrace::Instruction &instruction,
             const std::vector<SourceLine> &frames) {
  using namespace llvm::sys::path;
  if (frames.empty())
    return;
  llvm::StringRef folder = parent_path(frames.back().file);
  // A compiler names the libraries' headers in full.
  const SourceLine &own = *llvm::find_if(frames, [&](const SourceLine &frame) {
    return is_relative(frame.file) ||
           (is_absolute(folder) && frame.file.starts_with(folder));
  });
  llvm::StringRef file = remove_leading_dotslash(own.file);
  instruction.line = own.line;
  instruction.file = llvm::find(trace.files, file) - trace.files.begin();
  if (instruction.file == trace.files.size())
    trace.files.push_back(file.str());
}

} // namespace kiln
