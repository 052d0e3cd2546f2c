cmake_minimum_required(VERSION 3.21)
project(example LANGUAGES HIP)

add_library(sum SHARED sum.hip)

set_source_files_properties(scale.cpp PROPERTIES LANGUAGE HIP)
add_executable(program main.hip scale.cpp)
target_compile_definitions(program PRIVATE FACTOR=3)
target_compile_options(program PRIVATE -fgpu-rdc)
target_link_options(program PRIVATE -fgpu-rdc --hip-link)
target_link_libraries(program PRIVATE sum)
