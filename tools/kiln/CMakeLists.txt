file(GLOB sources CONFIGURE_DEPENDS *.cpp)
find_package(CLI11 REQUIRED)
add_executable(kiln-command ${sources})
set_target_properties(kiln-command PROPERTIES OUTPUT_NAME kiln)
target_compile_definitions(kiln-command PRIVATE KILN_VERSION="${PROJECT_VERSION}")
target_link_libraries(kiln-command PRIVATE kilnRuntime kilnLauncher CLI11::CLI11)
kiln_link_lean(kiln-command)
add_dependencies(kiln-command kiln-worker kiln-server kiln-emulator kiln-hip-stand-in)
target_precompile_headers(kiln-command PRIVATE ${KILN_COMMON_HEADERS})

# The command goes by the name that it is called with.
file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
file(CREATE_LINK kiln ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/kiln-hipcc SYMBOLIC)
configure_file(hip-fences.h ${KILN_LIBEXEC} COPYONLY)
