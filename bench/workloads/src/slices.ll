; Reads 16 bytes at each of six run-time offsets in a private array.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @slices(ptr addrspace(1) %out, ptr addrspace(1) %in) #0 {
  %array = alloca [128 x i8], align 16, addrspace(5)
  %all = load <128 x i8>, ptr addrspace(1) %in
  store <128 x i8> %all, ptr addrspace(5) %array
  %offset0 = load volatile i32, ptr addrspace(1) %in
  %at0 = getelementptr i8, ptr addrspace(5) %array, i32 %offset0
  %slice0 = load <16 x i8>, ptr addrspace(5) %at0, align 1
  store volatile <16 x i8> %slice0, ptr addrspace(1) %out
  %offset1 = load volatile i32, ptr addrspace(1) %in
  %at1 = getelementptr i8, ptr addrspace(5) %array, i32 %offset1
  %slice1 = load <16 x i8>, ptr addrspace(5) %at1, align 1
  store volatile <16 x i8> %slice1, ptr addrspace(1) %out
  %offset2 = load volatile i32, ptr addrspace(1) %in
  %at2 = getelementptr i8, ptr addrspace(5) %array, i32 %offset2
  %slice2 = load <16 x i8>, ptr addrspace(5) %at2, align 1
  store volatile <16 x i8> %slice2, ptr addrspace(1) %out
  %offset3 = load volatile i32, ptr addrspace(1) %in
  %at3 = getelementptr i8, ptr addrspace(5) %array, i32 %offset3
  %slice3 = load <16 x i8>, ptr addrspace(5) %at3, align 1
  store volatile <16 x i8> %slice3, ptr addrspace(1) %out
  %offset4 = load volatile i32, ptr addrspace(1) %in
  %at4 = getelementptr i8, ptr addrspace(5) %array, i32 %offset4
  %slice4 = load <16 x i8>, ptr addrspace(5) %at4, align 1
  store volatile <16 x i8> %slice4, ptr addrspace(1) %out
  %offset5 = load volatile i32, ptr addrspace(1) %in
  %at5 = getelementptr i8, ptr addrspace(5) %array, i32 %offset5
  %slice5 = load <16 x i8>, ptr addrspace(5) %at5, align 1
  store volatile <16 x i8> %slice5, ptr addrspace(1) %out
  ret void
}

attributes #0 = { "amdgpu-flat-work-group-size"="64,64" "amdgpu-waves-per-eu"="1,1" }
