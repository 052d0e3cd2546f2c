#pragma once

#include <cstdio>
#include <cstdlib>

#define CHECK(...)                                                             \
  if (!(__VA_ARGS__))                                                          \
  std::printf("line %d: %s\n", __LINE__, #__VA_ARGS__), std::exit(9)
#define OK(...) CHECK((__VA_ARGS__) == hipSuccess)
#define FAILS(code, ...) CHECK((__VA_ARGS__) == hipError##code)
