cmake_minimum_required(VERSION 3.21)
project(consumer CXX)
find_package(kiln 0.1 REQUIRED)

add_executable(consumer embedded.cpp)
target_compile_features(consumer PRIVATE cxx_std_17)
target_link_libraries(consumer PRIVATE kiln::kiln)
kiln_embed_kernels(consumer NAME scaleKernels SOURCES scale.cl
  TARGETS gfx942 gfx1100 INCLUDE_DIRECTORIES headers DEFINITIONS "OFFSET=(1 + 1)")
