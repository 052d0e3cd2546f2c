target triple = "nvptx64-nvidia-cuda"

@buffer = internal addrspace(3) global [1000 x float] poison

define ptx_kernel void @light(ptr %p) {
  store float 1.0, ptr %p
  ret void
}

define ptx_kernel void @spills(ptr %p) "nvvm.maxnreg"="24" {
  %all = load <64 x float>, ptr %p, align 16
  fence seq_cst
  %reversed = call <64 x float> @llvm.vector.reverse(<64 x float> %all)
  store <64 x float> %reversed, ptr %p, align 16
  ret void
}

define ptx_kernel void @private_array(ptr %p, i32 %i, i32 %j) {
  %array = alloca [100 x float]
  %to = getelementptr float, ptr %array, i32 %i
  %from = getelementptr float, ptr %array, i32 %j
  store volatile float 1.0, ptr %to
  %x = load volatile float, ptr %from
  store float %x, ptr %p
  ret void
}

define ptx_kernel void @tile(i32 %i) "nvvm.reqntid"="32,3" {
  %to = getelementptr float, ptr addrspace(3) @buffer, i32 %i
  store volatile float 1.0, ptr addrspace(3) %to
  ret void
}
