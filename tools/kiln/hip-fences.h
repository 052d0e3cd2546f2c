// HIP's headers before ROCm 6 leave their fences to a library that clang no
// longer links. kiln-hipcc includes this in its place.
#pragma once
#pragma clang system_header

#ifdef __HIP_DEVICE_COMPILE__
// The headers declare it with types of their own, so only its symbol is theirs.
__attribute__((device, always_inline)) inline void
__kiln_fence(unsigned, int order, int scope) asm("__atomic_work_item_fence");

#define KILN_FENCE_IN(scope)                                                   \
  (order == __ATOMIC_ACQUIRE ? __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, scope) \
   : order == __ATOMIC_RELEASE                                                 \
       ? __builtin_amdgcn_fence(__ATOMIC_RELEASE, scope)                       \
   : order == __ATOMIC_ACQ_REL                                                 \
       ? __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, scope)                       \
   : order == __ATOMIC_SEQ_CST                                                 \
       ? __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, scope)                       \
       : void())

__attribute__((device)) inline void __kiln_fence(unsigned, int order,
                                                 int scope) {
  if (scope == __OPENCL_MEMORY_SCOPE_SUB_GROUP)
    KILN_FENCE_IN("wavefront");
  else if (scope == __OPENCL_MEMORY_SCOPE_WORK_GROUP)
    KILN_FENCE_IN("workgroup");
  else if (scope == __OPENCL_MEMORY_SCOPE_DEVICE)
    KILN_FENCE_IN("agent");
  else if (scope == __OPENCL_MEMORY_SCOPE_ALL_SVM_DEVICES)
    KILN_FENCE_IN("");
}

#undef KILN_FENCE_IN
#endif
