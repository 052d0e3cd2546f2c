# usage: kiln_library(FOLDER DEPENDENCY...)
function(kiln_library folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(kiln${folder} STATIC ${sources})
  target_include_directories(kiln${folder} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(kiln${folder} PUBLIC ${ARGN})
endfunction()

find_library(KILN_HIREDIS NAMES libhiredis.a hiredis REQUIRED)
find_library(KILN_LZ4 NAMES liblz4.a lz4 REQUIRED)

kiln_library(Watch)
# A sanitiser calls its functions before it is ready for checked code.
target_compile_options(kilnWatch PRIVATE -fno-sanitize=all)
kiln_library(Support LLVMThin)
kiln_library(Target kilnSupport)
kiln_library(IrText kilnSupport)
kiln_library(Job kilnTarget)
kiln_library(Binary kilnJob ${KILN_LZ4})
kiln_library(Cache kilnSupport ${KILN_HIREDIS})
kiln_library(Workers kilnJob)
kiln_library(JobRunner kilnWorkers kilnBinary kilnCache)
kiln_library(UserFiles kilnJobRunner)
kiln_library(FrontEnd kilnUserFiles)
kiln_library(Compile kilnFrontEnd kilnIrText)
kiln_library(Inspect kilnCompile)
kiln_library(Patch kilnInspect)
kiln_library(Check kilnPatch)
kiln_library(Explain kilnCheck)
kiln_library(Session kilnExplain)
kiln_library(Runtime kilnSession)
kiln_library(Launcher kilnSession)
kiln_library(Codegen kilnAnalysis kilnIrText kilnWatch LLVMCompiler)
kiln_library(UsersLlvm kilnCodegen)
kiln_library(MLIR kilnJob LLVMCompiler)
kiln_library(Isa kilnTarget)
kiln_library(Rewrite kilnBinary kilnIsa LLVMCompiler)
kiln_library(Analysis kilnRewrite)
add_subdirectory(Emulator)
# These run only in the worker, which ends when it is out of memory.
foreach(folder Watch Codegen UsersLlvm MLIR)
  target_compile_options(kiln${folder} PRIVATE -fno-exceptions)
endforeach()

set(headers <llvm/ADT/StringExtras.h>
  <llvm/Support/Error.h> <llvm/Support/FormatVariadic.h> <llvm/Support/JSON.h>
  <llvm/Support/FileSystem.h> <llvm/Object/ELF.h> <chrono> <map> <mutex>)
set(KILN_COMMON_HEADERS ${headers} PARENT_SCOPE)
target_precompile_headers(kilnSupport PRIVATE ${headers})
foreach(folder Target IrText Job Binary Cache Workers JobRunner UserFiles
    FrontEnd Compile Inspect Patch Session Runtime Isa Rewrite Analysis Check
    Explain Launcher)
  target_precompile_headers(kiln${folder} REUSE_FROM kilnSupport)
endforeach()
target_precompile_headers(kilnCodegen PRIVATE <llvm/IR/Module.h>
  <llvm/IR/Instructions.h> <llvm/Object/ELF.h> <llvm/Support/FormatVariadic.h>
  <llvm/Support/JSON.h> <llvm/Target/TargetMachine.h>)
target_precompile_headers(kilnUsersLlvm REUSE_FROM kilnCodegen)
target_precompile_headers(kilnMLIR PRIVATE <mlir/Dialect/GPU/IR/GPUDialect.h>
  <mlir/Dialect/LLVMIR/NVVMDialect.h> <mlir/Dialect/LLVMIR/ROCDLDialect.h>
  <mlir/Pass/PassManager.h>)

file(GLOB api CONFIGURE_DEPENDS CAPI/*.cpp)
add_library(kiln SHARED ${api})
target_include_directories(kiln PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(kiln PRIVATE kilnRuntime)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/CAPI/exports.map)
target_link_options(kiln PRIVATE
  LINKER:--version-script=${exports},--no-undefined,-z,nodelete)
set_target_properties(kiln PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0
  LINK_DEPENDS ${exports})
kiln_link_lean(kiln)
add_dependencies(kiln kiln-worker kiln-server kiln-emulator)
