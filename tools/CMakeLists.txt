add_subdirectory(kiln-worker)
add_subdirectory(kiln)
add_subdirectory(mlir-plugin)
add_subdirectory(hip-stand-in)
