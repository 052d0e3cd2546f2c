# It is loaded into clang, which has neither this build's sanitisers nor,
# perhaps, its C++ runtime.
add_library(kiln-watch MODULE Preload.cpp ${PROJECT_SOURCE_DIR}/lib/Watch/Watch.cpp)
target_include_directories(kiln-watch PRIVATE ${PROJECT_SOURCE_DIR}/lib)
target_compile_options(kiln-watch PRIVATE -fno-exceptions -fno-sanitize=all)
target_link_options(kiln-watch PRIVATE -fno-sanitize=all)
set_target_properties(kiln-watch PROPERTIES PREFIX "" OUTPUT_NAME watch
  LIBRARY_OUTPUT_DIRECTORY ${KILN_LIBEXEC})
kiln_link_lean(kiln-watch)
