set(command ${PROJECT_SOURCE_DIR}/tools/kiln)
add_library(kiln-fuzzed-readers OBJECT Readers.cpp ${command}/Array.cpp
  ${command}/KernelInput.cpp ${command}/Npy.cpp)
target_include_directories(kiln-fuzzed-readers PRIVATE ${command})
target_link_libraries(kiln-fuzzed-readers PUBLIC kilnBinary kilnCache kilnIrText)
target_precompile_headers(kiln-fuzzed-readers REUSE_FROM kilnSupport)

add_executable(kiln-fuzz-replay Replay.cpp)
target_link_libraries(kiln-fuzz-replay PRIVATE kiln-fuzzed-readers)
kiln_link_lean(kiln-fuzz-replay)

# It links only with the preset "fuzz".
add_executable(kiln-fuzzer EXCLUDE_FROM_ALL Fuzzer.cpp)
target_link_libraries(kiln-fuzzer PRIVATE kiln-fuzzed-readers)
target_link_options(kiln-fuzzer PRIVATE -fsanitize=fuzzer -fuse-ld=lld)
