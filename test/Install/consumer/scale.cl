#include "factor.h"

kernel void scale(global float *values) {
  uint index = __builtin_amdgcn_workitem_id_x();
  values[index] = FACTOR * values[index] + OFFSET;
}
