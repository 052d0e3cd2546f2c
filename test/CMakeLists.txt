find_package(GTest QUIET)
if(NOT GTest_FOUND)
  message(STATUS "The tests are left out, since GoogleTest is missing")
  return()
endif()
find_package(Python3 REQUIRED COMPONENTS Interpreter)
find_program(KILN_LIT NAMES lit llvm-lit HINTS ${LLVM_TOOLS_DIR} REQUIRED)

# The oracle for NVIDIA occupancy, and the root of the toolkit to test with.
find_path(KILN_CUDA_ROOT include/cuda_occupancy.h
  HINTS ENV CUDA_PATH ENV CUDA_HOME /usr/local/cuda ${KILN_DEPS}/cuda)

file(GLOB sources CONFIGURE_DEPENDS Unit/*.cpp)
add_executable(kiln-unit-tests ${sources})
target_link_libraries(kiln-unit-tests PRIVATE kilnRuntime kilnEmulator
  GTest::gtest_main)
if(KILN_CUDA_ROOT)
  target_include_directories(kiln-unit-tests SYSTEM PRIVATE
    ${KILN_CUDA_ROOT}/include)
endif()
target_precompile_headers(kiln-unit-tests PRIVATE ${KILN_COMMON_HEADERS}
  <gtest/gtest.h>)
kiln_link_lean(kiln-unit-tests)
add_test(NAME unit COMMAND kiln-unit-tests --gtest_brief=1)
add_subdirectory(Fuzz)

file(GLOB sources CONFIGURE_DEPENDS Isa/*.cpp)
add_executable(kiln-compare-isa ${sources})
target_link_libraries(kiln-compare-isa PRIVATE kilnEmulator)
kiln_link_lean(kiln-compare-isa)

add_executable(kiln-missing-instructions Emulator/Missing/Main.cpp)
target_link_libraries(kiln-missing-instructions PRIVATE kilnEmulator)
kiln_link_lean(kiln-missing-instructions)

set(workloads ${CMAKE_CURRENT_BINARY_DIR}/workloads)
file(GLOB workload_sources ${PROJECT_SOURCE_DIR}/bench/workloads/src/*)
add_custom_command(OUTPUT ${workloads}/many64.nv.mlir
  COMMAND ${PROJECT_SOURCE_DIR}/bench/workloads/generate ${workloads}
  DEPENDS ${PROJECT_SOURCE_DIR}/bench/workloads/generate ${workload_sources})
add_custom_target(kiln-workloads ALL DEPENDS ${workloads}/many64.nv.mlir)

configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
add_test(NAME lit COMMAND ${Python3_EXECUTABLE} ${KILN_LIT} --verbose
  --show-unsupported ${CMAKE_CURRENT_BINARY_DIR})
