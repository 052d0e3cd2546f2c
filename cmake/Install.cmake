# What `cmake --install` copies. The layout is fixed, and the same as the build
# folder's, since bin/kiln and lib/libkiln.so find libexec/kiln by a relative
# path. A wheel holds the same tree, inside its Python package.

include(CMakePackageConfigHelpers)

set(KILN_DEVICE_LIBS_PREFIX ${KILN_DEPS}/rocm CACHE PATH
  "A prefix with conda-forge's rocm-device-libs, to install along with kiln")

if(SKBUILD)
  # A wheel holds no links, so the file takes the name that programs ask for.
  get_target_property(soversion kiln SOVERSION)
  set_target_properties(kiln PROPERTIES VERSION ${soversion})
  set(namelink NAMELINK_SKIP)
  install(TARGETS kiln-launcher RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR})
  install(PROGRAMS $<TARGET_FILE:kiln-launcher> DESTINATION ${SKBUILD_SCRIPTS_DIR}
    RENAME kiln-hipcc)
else()
  install(FILES ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/kiln-hipcc DESTINATION bin)
endif()
install(TARGETS kiln EXPORT kiln LIBRARY DESTINATION lib ${namelink})
install(TARGETS kiln-command EXPORT kiln RUNTIME DESTINATION bin)
install(TARGETS KilnRunner LIBRARY DESTINATION lib)
install(FILES ${KILN_LIBEXEC}/hip-fences.h DESTINATION libexec/kiln)
install(DIRECTORY include/kiln DESTINATION include)
if(TARGET KilnMLIR)
  set_target_properties(KilnMLIR PROPERTIES INSTALL_RPATH $ORIGIN)
  install(TARGETS KilnMLIR LIBRARY DESTINATION lib)
endif()

# Installs each target of `folder` and below that is built into libexec/kiln.
function(install_helpers folder)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    if(type STREQUAL EXECUTABLE)
      get_target_property(place ${target} RUNTIME_OUTPUT_DIRECTORY)
    elseif(type MATCHES "SHARED|MODULE")
      get_target_property(place ${target} LIBRARY_OUTPUT_DIRECTORY)
    else()
      continue()
    endif()
    cmake_path(IS_PREFIX KILN_LIBEXEC ${place} is_helper)
    if(is_helper)
      file(RELATIVE_PATH destination ${PROJECT_BINARY_DIR} ${place})
      install(TARGETS ${target} DESTINATION ${destination})
    endif()
  endforeach()
  get_directory_property(folders DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(below IN LISTS folders)
    install_helpers(${below})
  endforeach()
endfunction()
install_helpers(${PROJECT_SOURCE_DIR})

# This is NVIDIA's code, under NVIDIA's terms, so it goes into no package.
if(TARGET kiln-nvptxcompiler)
  install(FILES ${KILN_LIBEXEC}/nvptxcompiler.so DESTINATION libexec/kiln
    COMPONENT nvptxcompiler EXCLUDE_FROM_ALL)
endif()

# AMD's device libraries are open source, and distributions' are often too old.
set(bitcode ${KILN_DEVICE_LIBS_PREFIX}/lib/amdgcn/bitcode)
if(EXISTS ${bitcode}/ocml.bc)
  install(DIRECTORY ${bitcode}/ DESTINATION libexec/kiln/device-libs)
  install(FILES ${KILN_DEVICE_LIBS_PREFIX}/share/doc/ROCm-Device-Libs/LICENSE.TXT
    DESTINATION share/doc/kiln/licenses RENAME rocm-device-libs)
endif()

install(FILES LICENSE DESTINATION share/doc/kiln RENAME copyright)
# The notices of what is linked in, where the system has them.
foreach(package llvm-22-dev libcli11-dev libflatbuffers-dev libhiredis-dev
    liblz4-dev libzstd-dev zlib1g-dev)
  string(REGEX REPLACE "^lib|(1g|-22)?-dev$" "" name ${package})
  if(EXISTS /usr/share/doc/${package}/copyright)
    file(REAL_PATH /usr/share/doc/${package}/copyright notice)
    install(FILES ${notice} DESTINATION share/doc/kiln/licenses RENAME ${name})
  endif()
endforeach()

set_target_properties(kiln-command PROPERTIES EXPORT_NAME command)
set_target_properties(kiln PROPERTIES INTERFACE_INCLUDE_DIRECTORIES
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>;$<INSTALL_INTERFACE:include>")
install(EXPORT kiln NAMESPACE kiln:: FILE kilnTargets.cmake
  DESTINATION lib/cmake/kiln)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/kilnConfigVersion.cmake
  COMPATIBILITY AnyNewerVersion)
install(FILES cmake/package/kilnConfig.cmake cmake/package/EmbedFile.cmake
  ${PROJECT_BINARY_DIR}/kilnConfigVersion.cmake DESTINATION lib/cmake/kiln)

if(SKBUILD)
  return()
endif()

configure_file(cmake/package/kiln.pc.in kiln.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/kiln.pc DESTINATION lib/pkgconfig)

function(install_completions shell folder name)
  set(script ${PROJECT_BINARY_DIR}/completions/${shell})
  install(CODE "
    file(MAKE_DIRECTORY [[${PROJECT_BINARY_DIR}/completions]])
    execute_process(COMMAND [[$<TARGET_FILE:kiln-command>]] completions ${shell}
      OUTPUT_FILE [[${script}]] COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${script} DESTINATION share/${folder} RENAME ${name})
endfunction()
install_completions(bash bash-completion/completions kiln)
install_completions(zsh zsh/vendor-completions _kiln)
install_completions(fish fish/vendor_completions.d kiln.fish)

include(cmake/Packaging.cmake)
