#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

namespace kiln {

/// The files of an AMD wave's registers.
enum RegisterFile : uint8_t { Vgprs, Agprs, Sgprs, RegisterFileCount };

/// One more than the highest register of each file that some code names.
struct RegisterCounts : std::array<unsigned, RegisterFileCount> {
  void add(const RegisterCounts &other) {
    for (RegisterFile file : {Vgprs, Agprs, Sgprs})
      (*this)[file] = std::max((*this)[file], other[file]);
  }
};

} // namespace kiln
