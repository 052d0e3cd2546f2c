#include "Driver/Instructions.h"

#include "Binary/Functions.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace kiln {

llvm::Expected<Instructions> instructionsOf(const Context &,
                                            const FoundImage &image) {
  KILN_ASSIGN(Artifact code, image.load());
  if (code.format != Format::Ptx)
    return fail("only the instructions of PTX can be compared");
  Instructions functions;
  for (const auto &[name, body] : ptxFunctions(code.bytes.str()))
    for (StringRef line : llvm::split(body, '\n'))
      functions[name].push_back(line.str());
  return functions;
}

} // namespace kiln
