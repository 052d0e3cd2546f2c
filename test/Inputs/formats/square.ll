; out[i] = in[i] * in[i], for AMD GPUs:
;
;   kiln compile examples/square.ll -t gfx942

target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @square(ptr addrspace(1) %out, ptr addrspace(1) %in) #0 {
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %thread = call i32 @llvm.amdgcn.workitem.id.x()
  %first = mul i32 %group, 256
  %i = add i32 %first, %thread
  %from = getelementptr float, ptr addrspace(1) %in, i32 %i
  %to = getelementptr float, ptr addrspace(1) %out, i32 %i
  %x = load float, ptr addrspace(1) %from
  %y = fmul float %x, %x
  store float %y, ptr addrspace(1) %to
  ret void
}

attributes #0 = { "amdgpu-flat-work-group-size"="256,256" }
