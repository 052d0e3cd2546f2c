; Adds x to a variable, by way of dynamic shared memory. The arguments need padding.
@total = addrspace(1) externally_initialized global double 1.5
@shared = external addrspace(3) global [0 x double]
define ptx_kernel void @add(i8 %slot, double %x) {
  %at = getelementptr [512 x double], ptr addrspace(3) @shared, i8 %slot
  store volatile double %x, ptr addrspace(3) %at
  %y = load volatile double, ptr addrspace(3) %at
  %old = load double, ptr addrspace(1) @total
  %new = fadd double %old, %y
  store double %new, ptr addrspace(1) @total
  ret void
}
