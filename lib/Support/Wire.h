// The binary encoding of worker messages and cache entries. A struct is all of
// its members, in order. Both ends are the same build, so there are no tags;
// the decoder still checks every length.
#pragma once

#include "Support/Blob.h"
#include "Support/Members.h"

#include <array>
#include <cstring>
#include <optional>
#include <variant>
#include <vector>

namespace kiln::wire {

template <typename T>
concept Scalar = std::is_arithmetic_v<T> || std::is_enum_v<T>;
template <typename T>
concept Record =
    std::is_class_v<T> &&
    (std::is_aggregate_v<T> || requires(T &record) { record.members(); });

class Encoder {
public:
  template <Scalar T>
  void put(T value) {
    append({reinterpret_cast<const char *>(&value), sizeof value});
  }
  void put(llvm::StringRef value) {
    put<uint64_t>(value.size());
    append(value);
  }
  void put(const Blob &value) { put(value.str()); }
  template <typename T, size_t Size>
  void put(const std::array<T, Size> &values) {
    for (const T &value : values)
      put(value);
  }
  template <typename T>
  void put(const std::vector<T> &values) {
    put<uint64_t>(values.size());
    for (const T &value : values)
      put(value);
  }
  template <typename T>
  void put(const std::optional<T> &value) {
    put(value.has_value());
    if (value)
      put(*value);
  }
  void put(std::monostate) {}
  template <typename... Kinds>
  void put(const std::variant<Kinds...> &value) {
    put<uint8_t>(value.index());
    std::visit([&](const auto &held) { this->put(held); }, value);
  }
  template <Record T>
  void put(const T &record) {
    // `membersOf` only takes references, so one overload serves both ways.
    std::apply([&](const auto &...field) { (put(field), ...); },
               membersOf(const_cast<T &>(record)));
  }

  /// Without `bytes`, only `size` grows.
  std::string *bytes = nullptr;
  size_t size = 0;

private:
  void append(llvm::StringRef more) {
    size += more.size();
    if (bytes)
      bytes->append(more);
  }
};

class Decoder {
public:
  explicit Decoder(Blob bytes) : whole(std::move(bytes)), rest(whole.str()) {}
  bool atEnd() const { return rest.empty(); }

  template <Scalar T>
  bool get(T &value) {
    if (rest.size() < sizeof value)
      return false;
    std::memcpy(&value, rest.bytes_begin(), sizeof value);
    rest = rest.drop_front(sizeof value);
    return true;
  }
  bool get(bool &value) {
    uint8_t byte = 0;
    bool read = get(byte);
    value = byte != 0;
    return read;
  }
  bool get(Blob &value) {
    uint64_t size = 0;
    if (!getCount(size))
      return false;
    value = whole.slice(rest.take_front(size));
    rest = rest.drop_front(size);
    return true;
  }
  bool get(std::string &value) {
    Blob bytes;
    bool read = get(bytes);
    value = bytes.str();
    return read;
  }
  template <typename T, size_t Size>
  bool get(std::array<T, Size> &values) {
    for (T &value : values)
      if (!get(value))
        return false;
    return true;
  }
  template <typename T>
  bool get(std::vector<T> &values) {
    uint64_t count = 0;
    if (!getCount(count))
      return false;
    while (count--)
      if (!get(values.emplace_back()))
        return false;
    return true;
  }
  template <typename T>
  bool get(std::optional<T> &value) {
    bool present = false;
    return get(present) && (!present || get(value.emplace()));
  }
  bool get(std::monostate &) { return true; }
  template <typename... Kinds>
  bool get(std::variant<Kinds...> &value) {
    uint8_t index = 0;
    uint8_t kind = 0;
    return get(index) &&
           ((index == kind++ && get(value.template emplace<Kinds>())) || ...);
  }
  template <Record T>
  bool get(T &record) {
    return std::apply([&](auto &...field) { return (get(field) && ...); },
                      membersOf(record));
  }

private:
  bool getCount(uint64_t &count) { return get(count) && count <= rest.size(); }

  Blob whole;
  llvm::StringRef rest;
};

template <typename... Values>
std::string encode(const Values &...values) {
  Encoder encoder;
  // Measuring first saves copying a large module each time the string grows.
  (encoder.put(values), ...);
  std::string bytes;
  bytes.reserve(encoder.size);
  encoder.bytes = &bytes;
  (encoder.put(values), ...);
  return bytes;
}

/// Blobs in the result share `bytes`.
template <typename T>
std::optional<T> decode(Blob bytes) {
  Decoder decoder(std::move(bytes));
  T value{};
  if (!decoder.get(value) || !decoder.atEnd())
    return std::nullopt;
  return value;
}

} // namespace kiln::wire
