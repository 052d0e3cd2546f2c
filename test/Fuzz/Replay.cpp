// Runs a reader on files, without libFuzzer or a sanitizer.
//
// usage: kiln-fuzz-replay READER FILE...

#include "Readers.h"

#include "Support/Files.h"

using namespace kiln;

int main(int argc, const char **argv) {
  llvm::ExitOnError orExit;
  for (const FuzzedReader &reader : fuzzedReaders()) {
    if (argc < 2 || reader.name != argv[1])
      continue;
    for (const char *path : llvm::ArrayRef(argv + 2, argv + argc))
      llvm::outs() << (reader.read(orExit(readFile(path))) ? "accepted\n"
                                                           : "refused\n");
    return 0;
  }
  return 2;
}
