// What only hand-written code reaches. test/Emulator/cooperative.py has the
// device library's barriers.
#include "Runtime/Module.h"

#include <gtest/gtest.h>

using namespace kiln;

/// Each workgroup counts itself, meets the others, and keeps the count.
static const char *const source = R"(
define amdgpu_kernel void @k(ptr addrspace(1) %p, i32 %others) {
  %g = call i32 @llvm.amdgcn.workgroup.id.x()
  atomicrmw add ptr addrspace(1) %p, i32 1 seq_cst
  call void @llvm.amdgcn.ds.gws.barrier(i32 %others, i32 0)
  %n = load atomic i32, ptr addrspace(1) %p seq_cst, align 4
  %to = getelementptr i32, ptr addrspace(1) %p, i32 %g
  %own = getelementptr i32, ptr addrspace(1) %to, i32 1
  store i32 %n, ptr addrspace(1) %own
  call void @llvm.amdgcn.ds.gws.barrier(i32 %others, i32 0)
  ret void
})";

constexpr uint32_t groups = 7;

/// The fault, or else the counts.
static std::string launch(const char *threads, bool cooperative,
                          uint32_t others) {
  Options options;
  options.set(Option::Jobs, threads);
  options.set(Option::NoCache);
  auto device = llvm::cantFail(
      Device::open(std::make_shared<Session>(options), "emu:gfx90a"));
  auto module = llvm::cantFail(Module::load(device, {{"k.ll", Blob(source)}}));
  std::array<uint32_t, groups + 1> counts = {};
  Address buffer = llvm::cantFail(device->backend->allocate(sizeof counts));
  const Kernel &kernel = module->kernels[0];
  if (llvm::Error error = module->launch(
          kernel, {.grid = {groups, 1, 1}, .cooperative = cooperative},
          llvm::cantFail(kernel.pack({&buffer, &others}))))
    return llvm::toString(std::move(error));
  llvm::cantFail(
      device->backend->copyFromDevice(counts.data(), buffer, sizeof counts));
  return text("{0}", llvm::iterator_range(counts));
}

TEST(GridSync, AllWorkgroupsMeetOnAnyNumberOfThreads) {
  for (const char *threads : {"1", "3"})
    EXPECT_EQ(launch(threads, true, groups - 1), "7, 7, 7, 7, 7, 7, 7, 7");
}

TEST(GridSync, FaultsAreNamed) {
  auto has = [](llvm::StringRef all, const char *part) {
    return all.contains(part);
  };
  EXPECT_PRED2(has, launch("1", false, groups - 1), "a cooperative launch");
  for (const char *threads : {"1", "3"})
    EXPECT_PRED2(has, launch(threads, true, groups),
                 "can never complete: 7 of 7 workgroups");
}
