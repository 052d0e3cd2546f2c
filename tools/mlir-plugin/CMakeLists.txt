# It fits only one build of MLIR, which no Python package has.
if(SKBUILD)
  return()
endif()

# The plugin uses the MLIR of the program that loads it, so it links none.
add_library(KilnMLIR MODULE Plugin.cpp)
target_compile_options(KilnMLIR PRIVATE -fno-exceptions)
target_compile_definitions(KilnMLIR PRIVATE KILN_VERSION="${PROJECT_VERSION}")
target_link_libraries(KilnMLIR PRIVATE kiln LLVMHeaders)
target_link_options(KilnMLIR PRIVATE -fuse-ld=lld)
set_target_properties(KilnMLIR PROPERTIES BUILD_RPATH_USE_ORIGIN ON)
