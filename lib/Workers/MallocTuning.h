#pragma once

namespace kiln {

/// For the environment of a process that holds LLVM. Huge pages spare it most
/// of its page faults, and it frees and allocates small blocks by the thousand.
constexpr const char *mallocTuningForLlvm =
    "GLIBC_TUNABLES=glibc.malloc.hugetlb=1:glibc.malloc.top_pad=4194304:"
    "glibc.malloc.tcache_count=2000";

} // namespace kiln
