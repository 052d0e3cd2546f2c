llvm_config(unused --targets-built)
list(REMOVE_ITEM unused AMDGPU NVPTX)
list(TRANSFORM unused REPLACE ".+" "UNUSED_BACK_END(\\0)\n")
list(JOIN unused "" unused)
file(CONFIGURE OUTPUT UnusedBackEnds.def CONTENT "${unused}")

file(GLOB shortcuts CONFIGURE_DEPENDS Shortcuts/*.cpp)
add_library(kiln-worker-core OBJECT LlvmOptions.cpp Perform.cpp
  UnusedBackEnds.cpp ${shortcuts})
target_include_directories(kiln-worker-core PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(kiln-worker-core PUBLIC -fno-exceptions)
target_link_libraries(kiln-worker-core PUBLIC kilnUsersLlvm kilnMLIR)
# At a fixed address, the start applies no relocations. With addresses aligned
# as the file's offsets are, Linux maps more of its cache on each fault.
target_link_options(kiln-worker-core INTERFACE -no-pie LINKER:--strip-debug
  LINKER:-z,max-page-size=0x200000)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${shortcuts})
foreach(file IN LISTS shortcuts)
  file(READ ${file} code)
  # A long symbol is written as several strings.
  string(REGEX REPLACE "\"[ \n]+\"" "" code "${code}")
  string(REGEX MATCHALL "KILN_WRAP[^\"]+\"[^\"]+" wraps "${code}")
  list(TRANSFORM wraps REPLACE ".*\"" "LINKER:--wrap=")
  target_link_options(kiln-worker-core INTERFACE ${wraps})
endforeach()

add_library(kiln-worker-main OBJECT Main.cpp LastWords.cpp)
target_link_libraries(kiln-worker-main PRIVATE kiln-worker-core)
add_executable(kiln-worker $<TARGET_OBJECTS:kiln-worker-main>)
target_link_libraries(kiln-worker PRIVATE kiln-worker-core)
set_target_properties(kiln-worker PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${KILN_LIBEXEC})
kiln_link_lean(kiln-worker)
add_dependencies(kiln-worker kiln-watch)

# A small compile runs a tenth of the worker's code. Linked side by side, those
# functions take a fraction of the page faults.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND NOT CMAKE_CROSSCOMPILING)
  add_executable(kiln-order-functions OrderFunctions.cpp)
  target_link_libraries(kiln-order-functions PRIVATE kiln-worker-core)
  set_target_properties(kiln-order-functions PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  kiln_link_lean(kiln-order-functions)
  set(order ${CMAKE_CURRENT_BINARY_DIR}/function-order.txt)
  set(samples ${CMAKE_CURRENT_SOURCE_DIR}/typical.mlir
    ${PROJECT_SOURCE_DIR}/examples/kernels.mlir)
  add_custom_command(OUTPUT ${order}
    COMMAND kiln-order-functions ${order} ${samples}
    DEPENDS kiln-order-functions ${samples}
    COMMENT "Ordering the worker's functions")
  # Between them, these hold all of the worker's code.
  set(code $<TARGET_FILE:kiln-order-functions> $<TARGET_FILE:kilnSupport>
    $<TARGET_FILE:kilnJob> $<TARGET_OBJECTS:kiln-worker-main>)
  # The ID stands for all of kiln in cache keys, and these also shape entries.
  foreach(target -watch Target IrText Binary Cache Workers JobRunner UserFiles
      FrontEnd Compile)
    list(APPEND code $<TARGET_FILE:kiln${target}>)
  endforeach()
  set(id ${CMAKE_CURRENT_BINARY_DIR}/build-id.txt)
  add_custom_command(OUTPUT ${id}
    COMMAND ${CMAKE_COMMAND} "-DFILES=${code}" -DOUTPUT=${id}
      -P ${CMAKE_CURRENT_SOURCE_DIR}/BuildId.cmake
    DEPENDS ${code} BuildId.cmake VERBATIM)
  target_sources(kiln-worker PRIVATE ${order} ${id})
  target_link_options(kiln-worker PRIVATE @${id}
    LINKER:--symbol-ordering-file=${order},--no-warn-symbol-ordering)
  set_target_properties(kiln-worker PROPERTIES LINK_DEPENDS "${order};${id}")
endif()

if(KILN_BOLT)
  set_target_properties(kiln-worker PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_options(kiln-worker PRIVATE LINKER:--emit-relocs)
  set(optimized ${KILN_LIBEXEC}/kiln-worker)
  add_custom_command(OUTPUT ${optimized}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/optimize-with-bolt ${LLVM_TOOLS_DIR}
      $<TARGET_FILE:kiln-command> $<TARGET_FILE:kiln-worker> ${optimized}
    DEPENDS optimize-with-bolt kiln-command kiln-worker
    COMMENT "Training the worker, and optimising it with BOLT" VERBATIM)
  add_custom_target(kiln-optimized-worker ALL DEPENDS ${optimized})
  install(PROGRAMS ${optimized} DESTINATION libexec/kiln)
endif()

# libnvptxcompiler comes only as an archive. As a module of its own, it costs
# AMD compiles nothing.
find_library(KILN_NVPTXCOMPILER libnvptxcompiler_static.a
  HINTS ENV CUDA_PATH ENV CUDA_HOME /usr/local/cuda ${KILN_DEPS}/cuda
  PATH_SUFFIXES lib64 lib targets/x86_64-linux/lib)
if(KILN_NVPTXCOMPILER AND NOT SKBUILD)
  set(module ${KILN_LIBEXEC}/nvptxcompiler.so)
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/nvptxcompiler.map)
  # GNU ld, because lld does not run the archive's .ctors sections.
  add_custom_command(OUTPUT ${module}
    COMMAND ${CMAKE_CXX_COMPILER} -shared -fuse-ld=bfd -s -o ${module}
      -static-libstdc++ -static-libgcc -Wl,--version-script=${exports}
      -Wl,--build-id,-z,pack-relative-relocs,--undefined=nvPTXCompilerCompile
      ${KILN_NVPTXCOMPILER}
    DEPENDS ${KILN_NVPTXCOMPILER} ${exports}
    COMMENT "Linking libnvptxcompiler")
  add_custom_target(kiln-nvptxcompiler DEPENDS ${module})
  add_dependencies(kiln-worker kiln-nvptxcompiler)

  # A ptxas that CUDA_HOME selects wins over the library, unless it is this
  # one, of the same release.
  find_program(KILN_PTXAS ptxas HINTS ENV CUDA_PATH ENV CUDA_HOME
    /usr/local/cuda ${KILN_DEPS}/cuda PATH_SUFFIXES bin)
  execute_process(COMMAND grep -a -m1 -o "release [0-9.]*, V[0-9.]*"
    ${KILN_NVPTXCOMPILER} OUTPUT_VARIABLE release)
  execute_process(COMMAND ${KILN_PTXAS} --version OUTPUT_VARIABLE version)
  file(REMOVE ${KILN_LIBEXEC}/ptxas-of-same-release)
  if(release AND version MATCHES "${release}")
    file(CREATE_LINK ${KILN_PTXAS} ${KILN_LIBEXEC}/ptxas-of-same-release SYMBOLIC)
  endif()
endif()
