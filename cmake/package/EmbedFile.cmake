# Writes OUTPUT, a C or C++ file that defines the array NAME as INPUT's bytes.

if(IS_DIRECTORY ${INPUT})
  file(REMOVE_RECURSE ${INPUT})
  message(FATAL_ERROR "kiln_embed_kernels: '${NAME}' came out as several files; "
    "for several sources or targets, EMIT has to be a package, such as bundle")
endif()
file(SIZE ${INPUT} size)
file(READ ${INPUT} bytes HEX)
string(REPEAT "." 64 line)
string(REGEX REPLACE "${line}" "\\0\n" bytes "${bytes}")
string(REGEX REPLACE "[0-9a-f][0-9a-f]" "0x\\0," bytes "${bytes}")
file(WRITE ${OUTPUT} "#include \"${NAME}.h\"
__attribute__((aligned(16))) const unsigned char ${NAME}[] = {
${bytes}0};
const size_t ${NAME}_size = ${size};
")
