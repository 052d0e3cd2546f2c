// The members of a struct, found by the compiler, so that there is no list to
// leave one out of.
#pragma once

#include <tuple>
#include <type_traits>

namespace kiln {

/// Converts to the type of any member.
struct AnyMember {
  template <typename T>
  operator T() const;
};

/// As many as the struct takes initialisers.
template <typename T, typename... Counted>
constexpr size_t countMembers() {
  if constexpr (requires { T{Counted()..., AnyMember()}; })
    return countMembers<T, Counted..., AnyMember>();
  else
    return sizeof...(Counted);
}

/// A tuple of references. A binding with too few names does not compile, so a
/// wrong count cannot go unnoticed.
template <typename T>
  requires std::is_aggregate_v<T>
auto membersOf(T &record) {
  constexpr size_t count = countMembers<T>();
  static_assert(count >= 1 && count <= 19, "add a line below");
#define KILN_BIND(size, ...)                                                   \
  if constexpr (count == (size)) {                                             \
    auto &[__VA_ARGS__] = record;                                              \
    return std::tie(__VA_ARGS__);                                              \
  }
  KILN_BIND(1, a)
  KILN_BIND(2, a, b)
  KILN_BIND(3, a, b, c)
  KILN_BIND(4, a, b, c, d)
  KILN_BIND(5, a, b, c, d, e)
  KILN_BIND(6, a, b, c, d, e, f)
  KILN_BIND(7, a, b, c, d, e, f, g)
  KILN_BIND(8, a, b, c, d, e, f, g, h)
  KILN_BIND(9, a, b, c, d, e, f, g, h, i)
  KILN_BIND(10, a, b, c, d, e, f, g, h, i, j)
  KILN_BIND(11, a, b, c, d, e, f, g, h, i, j, k)
  KILN_BIND(12, a, b, c, d, e, f, g, h, i, j, k, l)
  KILN_BIND(13, a, b, c, d, e, f, g, h, i, j, k, l, m)
  KILN_BIND(14, a, b, c, d, e, f, g, h, i, j, k, l, m, n)
  KILN_BIND(15, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o)
  KILN_BIND(16, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p)
  KILN_BIND(17, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q)
  KILN_BIND(18, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r)
  KILN_BIND(19, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s)
#undef KILN_BIND
}

/// A class with private members has to list them.
template <typename T>
  requires(!std::is_aggregate_v<T>)
auto membersOf(T &record) -> decltype(record.members()) {
  return record.members();
}

} // namespace kiln
