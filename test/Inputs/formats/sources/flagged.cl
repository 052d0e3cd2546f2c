#include "own.h"
kernel void k(global int *p) { *p = BASE + MORE; }
