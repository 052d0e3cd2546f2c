target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @square(ptr %out, ptr %in) {
  %x = load float, ptr %in
  %y = fmul float %x, %x
  store float %y, ptr %out
  ret void
}
