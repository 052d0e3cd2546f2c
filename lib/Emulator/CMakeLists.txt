# The tests link these objects too.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(kilnEmulator OBJECT ${sources})
# A multiply and an add that the host fused would round differently.
target_compile_options(kilnEmulator PRIVATE -ffp-contract=off -fno-math-errno)
target_precompile_headers(kilnEmulator PRIVATE <llvm/ADT/StringMap.h>
  <llvm/Support/Error.h> <llvm/Support/FormatVariadic.h> <atomic> <bit> <chrono>
  <cmath> <functional> <map> <mutex>)
llvm_config(disassembler --link-static --libfiles amdgpudisassembler amdgpudesc
  amdgpuinfo)
target_link_libraries(kilnEmulator PUBLIC kilnBinary kilnIsa ${disassembler})

add_library(kiln-emulator MODULE)
target_link_libraries(kiln-emulator PRIVATE kilnEmulator)
set_target_properties(kiln-emulator PROPERTIES OUTPUT_NAME emulator PREFIX ""
  LIBRARY_OUTPUT_DIRECTORY ${KILN_LIBEXEC})
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(kiln-emulator PRIVATE
  LINKER:--version-script=${exports},--no-undefined,-z,nodelete)
set_target_properties(kiln-emulator PROPERTIES LINK_DEPENDS ${exports})
kiln_link_lean(kiln-emulator)
