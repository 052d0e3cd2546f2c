target triple = "amdgcn-amd-amdhsa"

@small = internal addrspace(3) global [13100 x i8] poison
@large = internal addrspace(3) global [40960 x i8] poison

define amdgpu_kernel void @light(ptr addrspace(1) %p) {
  store float 1.0, ptr addrspace(1) %p
  ret void
}

define amdgpu_kernel void @spills(ptr addrspace(1) %p) "amdgpu-num-vgpr"="24" {
  %all = load volatile <64 x float>, ptr addrspace(1) %p
  store volatile <64 x float> %all, ptr addrspace(1) %p
  ret void
}

define amdgpu_kernel void @odd_lds() "amdgpu-flat-work-group-size"="64,64" {
  store volatile i8 0, ptr addrspace(3) @small
  ret void
}

define amdgpu_kernel void @wgp() "amdgpu-flat-work-group-size"="256,256" {
  store volatile i8 0, ptr addrspace(3) @large
  ret void
}

define amdgpu_kernel void @cu() "amdgpu-flat-work-group-size"="256,256" "target-features"="+cumode" {
  store volatile i8 0, ptr addrspace(3) @large
  ret void
}
