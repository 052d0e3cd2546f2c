add_executable(kiln-server Main.cpp)
target_link_libraries(kiln-server PRIVATE kilnWorkers)
set_target_properties(kiln-server PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${KILN_LIBEXEC})
kiln_link_lean(kiln-server)
