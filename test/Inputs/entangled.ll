target triple = "amdgcn-amd-amdhsa"

@counter = internal addrspace(1) global i32 0
@unreferenced = addrspace(1) global i32 7
@table = internal addrspace(4) constant [4 x i32] [i32 1, i32 5, i32 2, i32 9]
@scratch = internal addrspace(3) global [64 x i32] poison
@llvm.compiler.used = appending addrspace(1) global [1 x ptr] [ptr addrspacecast (ptr addrspace(1) @unreferenced to ptr)], section "llvm.metadata"

define internal void @bump() noinline {
  %old = atomicrmw add ptr addrspace(1) @counter, i32 1 monotonic
  ret void
}
define amdgpu_kernel void @writes() {
  call void @bump()
  ret void
}
define amdgpu_kernel void @reads(ptr addrspace(1) %p) {
  %n = load i32, ptr addrspace(1) @counter
  store i32 %n, ptr addrspace(1) %p
  ret void
}

define internal void @callback() {
  ret void
}
define amdgpu_kernel void @takes_address(ptr addrspace(1) %p) {
  store ptr @callback, ptr addrspace(1) %p
  ret void
}
define amdgpu_kernel void @calls_pointer(ptr %function) {
  call void %function()
  ret void
}

define i32 @look_up(i32 %i) noinline {
  %from = getelementptr i32, ptr addrspace(4) @table, i32 %i
  %n = load i32, ptr addrspace(4) %from
  ret i32 %n
}
define amdgpu_kernel void @copies_1(i32 %i) {
  %n = call i32 @look_up(i32 %i)
  store volatile i32 %n, ptr addrspace(3) @scratch
  ret void
}
define amdgpu_kernel void @copies_2(i32 %i) {
  %n = call i32 @look_up(i32 %i)
  store volatile i32 %n, ptr addrspace(3) @scratch
  ret void
}
