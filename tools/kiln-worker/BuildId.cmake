# Writes OUTPUT, a linker option that sets the build ID to a hash of FILES.
#
# The traced order of functions varies a little from run to run, as addresses
# do. Cache keys and cluster nodes compare the worker's build ID, so it must not
# depend on that order.
foreach(file IN LISTS FILES)
  file(SHA256 ${file} hash)
  string(APPEND hashes ${hash})
endforeach()
string(SHA1 id "${hashes}")
file(WRITE ${OUTPUT} "-Wl,--build-id=0x${id}\n")
