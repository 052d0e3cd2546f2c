target triple = "amdgcn-amd-amdhsa"

@counter = protected addrspace(1) global i32 0

define amdgpu_kernel void @writes(i32 %n) {
  store i32 %n, ptr addrspace(1) @counter
  ret void
}

define amdgpu_kernel void @reads(ptr addrspace(1) %p) {
  %n = load i32, ptr addrspace(1) @counter
  store i32 %n, ptr addrspace(1) %p
  ret void
}
