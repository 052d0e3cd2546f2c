#define BASE 1110
