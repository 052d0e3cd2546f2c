# With PYTHONPATH=build/python, the package runs against the build folder.
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/kiln ${CMAKE_CURRENT_BINARY_DIR}/kiln
  SYMBOLIC)

add_executable(kiln-launcher Launcher.c)
set_target_properties(kiln-launcher PROPERTIES OUTPUT_NAME kiln
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/scripts)
