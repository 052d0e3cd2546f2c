cmake_minimum_required(VERSION 3.24)

# kiln is built and tested with the clang of its LLVM, so that is the default.
if(NOT DEFINED CMAKE_CXX_COMPILER AND NOT DEFINED ENV{CXX})
  find_program(KILN_CLANG clang-22)
  find_program(KILN_CLANGXX clang++-22)
  if(KILN_CLANG AND KILN_CLANGXX)
    set(CMAKE_C_COMPILER ${KILN_CLANG})
    set(CMAKE_CXX_COMPILER ${KILN_CLANGXX})
  endif()
endif()
set(CMAKE_BUILD_TYPE Release CACHE STRING "Release or Debug")

project(kiln VERSION 0.1.0 LANGUAGES C CXX
  DESCRIPTION "A GPU kernel back end you can see into, for AMD and NVIDIA")

option(KILN_WERROR "Treat compiler warnings as errors" OFF)
option(KILN_BUILD_TESTS "Build the tests" ON)
option(KILN_BOLT "Train the worker on sample kernels, and optimise it with BOLT" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

# The build folder is laid out like an installation, since the library finds
# its worker by a relative path.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(KILN_LIBEXEC ${PROJECT_BINARY_DIR}/libexec/kiln)
set(KILN_DEPS ${PROJECT_SOURCE_DIR}/.deps)
file(MAKE_DIRECTORY ${KILN_LIBEXEC})
file(CREATE_LINK ${KILN_DEPS} ${KILN_LIBEXEC}/deps SYMBOLIC)

# libstdc++ 12's own stable_sort trips clang's deprecation warning.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers
  -Wno-deprecated-declarations
  -ffunction-sections -fdata-sections $<$<BOOL:${KILN_WERROR}>:-Werror>)

add_compile_definitions(KILN_CHECKS_INVARIANTS=$<BOOL:${KILN_BUILD_TESTS}>)

include(cmake/StaticLLVM.cmake)
add_subdirectory(lib)
add_subdirectory(tools)
add_subdirectory(python)
include(cmake/Install.cmake)
if(KILN_BUILD_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
