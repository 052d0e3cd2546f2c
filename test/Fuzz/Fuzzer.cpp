// libFuzzer's entry point. The variable READER names what to fuzz.

#include "Readers.h"

#include "llvm/Support/raw_ostream.h"

using namespace kiln;

static const FuzzedReader &chosenReader() {
  const char *name = std::getenv("READER");
  for (const FuzzedReader &reader : fuzzedReaders())
    if (name && reader.name == name)
      return reader;
  for (const FuzzedReader &reader : fuzzedReaders())
    llvm::outs() << reader.name << "\n";
  llvm::outs().flush();
  std::_Exit(name ? 2 : 0);
}

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const char *bytes, size_t size) {
  static const FuzzedReader &reader = chosenReader();
  // Not a copy, so that a read past the end leaves libFuzzer's allocation.
  reader.read(Blob(nullptr, {bytes, size}));
  return 0;
}
