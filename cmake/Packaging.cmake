# `cpack` makes a tarball and a .deb.

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "GPU kernel back end for AMD and NVIDIA")
set(CPACK_PACKAGE_DESCRIPTION
  "kiln compiles MLIR, LLVM IR, assembly, HIP, CUDA and OpenCL C to GPU binaries,
reports registers, spills and occupancy, and runs AMD kernels on an emulator.")
set(CPACK_PACKAGE_FILE_NAME
  kiln-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_SOURCE_GENERATOR "")

set(CPACK_DEBIAN_PACKAGE_MAINTAINER "The kiln project" CACHE STRING
  "The Maintainer field of the .deb")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Only source files need these.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "clang-22, libamdhip64-dev, libclc-22")
if(NOT EXISTS ${bitcode}/ocml.bc)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS rocm-device-libs)
endif()

include(CPack)
