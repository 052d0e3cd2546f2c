file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(kiln-hip-calls SHARED ${sources})
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(kiln-hip-calls PROPERTIES PREFIX ""
  OUTPUT_NAME hip-stand-in LIBRARY_OUTPUT_DIRECTORY ${KILN_LIBEXEC}
  LINK_DEPENDS ${exports})
target_precompile_headers(kiln-hip-calls REUSE_FROM kilnSupport)
target_link_libraries(kiln-hip-calls PRIVATE kilnRuntime)
target_link_options(kiln-hip-calls PRIVATE
  LINKER:--version-script=${exports},--no-undefined,-Bsymbolic,-z,nodelete)
kiln_link_lean(kiln-hip-calls)

# Empty libraries under HIP's own names. Once they are preloaded, the dynamic
# linker looks for no other HIP, finds in them the symbol versions that programs
# ask for, and binds each call to the stand-in's unversioned symbol.
add_custom_target(kiln-hip-stand-in)
set(versions "")
foreach(major RANGE 4 7)
  foreach(minor RANGE 0 15)
    string(APPEND versions "hip_${major}.${minor} {};\n")
  endforeach()
endforeach()
file(CONFIGURE OUTPUT versions.map CONTENT "${versions}")
file(CONFIGURE OUTPUT empty.c CONTENT "")
foreach(suffix .so .so.5 .so.6 .so.7)
  set(name kiln-amdhip64${suffix})
  add_library(${name} SHARED ${CMAKE_CURRENT_BINARY_DIR}/empty.c)
  set_target_properties(${name} PROPERTIES OUTPUT_NAME amdhip64 SUFFIX ${suffix}
    LIBRARY_OUTPUT_DIRECTORY ${KILN_LIBEXEC}
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN")
  target_link_libraries(${name} PRIVATE kiln-hip-calls)
  target_link_options(${name} PRIVATE
    LINKER:--no-as-needed,--version-script=${CMAKE_CURRENT_BINARY_DIR}/versions.map)
  add_dependencies(kiln-hip-stand-in ${name})
endforeach()
