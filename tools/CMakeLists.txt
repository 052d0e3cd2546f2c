add_subdirectory(kiln-worker)
add_subdirectory(kiln)
