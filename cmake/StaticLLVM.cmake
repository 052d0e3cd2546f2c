# Finds LLVM, MLIR and lld 22 as static archives. Debian's CMake targets for
# MLIR and lld pull in the shared LLVM, which takes 25 ms to load, so the
# archives are linked by path.

find_program(KILN_LLVM_CONFIG NAMES llvm-config-22 llvm-config REQUIRED)
function(llvm_config result)
  execute_process(COMMAND ${KILN_LLVM_CONFIG} ${ARGN} OUTPUT_VARIABLE output
    OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(output UNIX_COMMAND "${output}")
  set(${result} ${output} PARENT_SCOPE)
endfunction()

llvm_config(LLVM_VERSION --version)
if(NOT LLVM_VERSION MATCHES "^22\\.")
  message(FATAL_ERROR "kiln needs LLVM 22, but ${KILN_LLVM_CONFIG} is "
    "${LLVM_VERSION}; set KILN_LLVM_CONFIG, or run scripts/setup")
endif()
llvm_config(LLVM_INCLUDE_DIR --includedir)
llvm_config(LLVM_LIBRARY_DIR --libdir)
llvm_config(LLVM_TOOLS_DIR --bindir)
find_library(KILN_ZLIB NAMES libz.a z REQUIRED)
find_library(KILN_ZSTD NAMES libzstd.a zstd REQUIRED)

add_library(LLVMHeaders INTERFACE)
target_include_directories(LLVMHeaders SYSTEM INTERFACE ${LLVM_INCLUDE_DIR})

# What the library and the command may use.
add_library(LLVMThin INTERFACE)
llvm_config(thin --link-static --libfiles object binaryformat targetparser
  demangle support)
target_link_libraries(LLVMThin INTERFACE LLVMHeaders ${thin} ${KILN_ZLIB}
  ${KILN_ZSTD})

# What the worker uses. lld takes from archives in any order, and only what is
# referred to.
add_library(LLVMCompiler INTERFACE)
llvm_config(compiler --link-static --libfiles amdgpu nvptx passes lto dtlto
  linker irreader option frontendopenmp debuginfodwarf)
list(FILTER compiler EXCLUDE REGEX "Polly")
file(GLOB mlir ${LLVM_LIBRARY_DIR}/libMLIR*.a)
list(FILTER mlir EXCLUDE REGEX "Test|CAPI|Tbl[Gg]en|TableGen")
target_link_libraries(LLVMCompiler INTERFACE LLVMThin ${mlir}
  ${LLVM_LIBRARY_DIR}/liblldELF.a ${LLVM_LIBRARY_DIR}/liblldCommon.a
  ${compiler})

# Links for a quick start: no shared C++ runtime, and nothing unused.
function(kiln_link_lean target)
  target_link_options(${target} PRIVATE -fuse-ld=lld -static-libstdc++
    -static-libgcc LINKER:--gc-sections,--as-needed,--build-id=fast)
endfunction()
