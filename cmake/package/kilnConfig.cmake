# find_package(kiln) gives the library kiln::kiln, the program kiln::command,
# and the function below.

if(CMAKE_VERSION VERSION_LESS 3.21)
  set(kiln_FOUND FALSE)
  set(kiln_NOT_FOUND_MESSAGE "kiln's package needs CMake 3.21 or later")
  return()
endif()
include(${CMAKE_CURRENT_LIST_DIR}/kilnTargets.cmake)

cmake_policy(PUSH)
cmake_policy(VERSION 3.21)

# kiln_embed_kernels(<target> NAME <identifier> SOURCES <file>...
#                    [TARGETS <chip>...] [EMIT <kind>]
#                    [INCLUDE_DIRECTORIES <folder>...] [DEFINITIONS <macro>...]
#                    [OPTIONS <flag>...])
#
# Compiles the sources when <target> is built, and adds the result to it.
# "<identifier>.h" declares the array <identifier>, and <identifier>_size.
function(kiln_embed_kernels target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "NAME;EMIT"
    "SOURCES;TARGETS;INCLUDE_DIRECTORIES;DEFINITIONS;OPTIONS")
  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  if(NOT TARGET ${target})
    message(FATAL_ERROR "kiln_embed_kernels: '${target}' is not a target")
  elseif(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR
      "kiln_embed_kernels: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  elseif(NOT "${arg_NAME}" MATCHES "^[A-Za-z_][A-Za-z0-9_]*$")
    message(FATAL_ERROR
      "kiln_embed_kernels: NAME takes a C identifier, not '${arg_NAME}'")
  elseif(NOT arg_SOURCES)
    message(FATAL_ERROR "kiln_embed_kernels: SOURCES names no file")
  elseif("C" IN_LIST languages)
    set(extension c)
  elseif("CXX" IN_LIST languages)
    set(extension cpp)
  else()
    message(FATAL_ERROR "kiln_embed_kernels: the project enables neither C nor CXX")
  endif()

  # A bundle, which the vendor's runtime loads too, holds only one vendor's code.
  if(NOT arg_EMIT AND arg_TARGETS MATCHES "gfx" AND arg_TARGETS MATCHES "sm_")
    set(arg_EMIT offload)
  elseif(NOT arg_EMIT)
    set(arg_EMIT bundle)
  endif()

  set(words "")
  set(sources "")
  foreach(source IN LISTS arg_SOURCES)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    list(APPEND sources ${source})
  endforeach()
  foreach(folder IN LISTS arg_INCLUDE_DIRECTORIES)
    cmake_path(ABSOLUTE_PATH folder NORMALIZE)
    list(APPEND words --include=${folder})
  endforeach()
  list(TRANSFORM arg_TARGETS PREPEND --target=)
  list(TRANSFORM arg_DEFINITIONS PREPEND --define=)
  list(APPEND words ${arg_TARGETS} ${arg_DEFINITIONS} ${arg_OPTIONS})

  set(folder ${CMAKE_CURRENT_BINARY_DIR}/kiln-kernels/${target})
  set(stem ${folder}/${arg_NAME})
  set(embed ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/EmbedFile.cmake)
  file(CONFIGURE OUTPUT ${stem}.h @ONLY CONTENT [[
/* Made by kiln_embed_kernels. */
#pragma once
#include <stddef.h>
#ifdef __cplusplus
extern "C" {
#endif
/* Aligned to 16, and followed by a NUL that the size does not count. */
extern const unsigned char @arg_NAME@[];
extern const size_t @arg_NAME@_size;
#ifdef __cplusplus
}
#endif
]])
  add_custom_command(OUTPUT ${stem}.image ${stem}.${extension}
    COMMAND kiln::command compile ${sources} ${words} --emit=${arg_EMIT}
      --output=${stem}.image --depfile=${stem}.d
    COMMAND ${CMAKE_COMMAND} -DNAME=${arg_NAME} -DINPUT=${stem}.image
      -DOUTPUT=${stem}.${extension} -P ${embed}
    DEPENDS ${sources} kiln::command ${embed}
    DEPFILE ${stem}.d
    COMMENT "Compiling the kernels ${arg_NAME}"
    VERBATIM)
  # A rule is seen only in its own folder, and <target> may be another's.
  get_target_property(home ${target} BINARY_DIR)
  if(NOT home STREQUAL CMAKE_CURRENT_BINARY_DIR)
    add_custom_target(${target}-${arg_NAME}-kernels DEPENDS ${stem}.image)
    add_dependencies(${target} ${target}-${arg_NAME}-kernels)
    set_source_files_properties(${stem}.${extension} TARGET_DIRECTORY ${target}
      PROPERTIES GENERATED ON)
  endif()
  target_sources(${target} PRIVATE ${stem}.${extension})
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${folder}>)
endfunction()

cmake_policy(POP)
