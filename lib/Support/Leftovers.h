// Freeing a module takes as long as a twentieth of building it. A worker
// therefore answers first, and frees while its driver is busy with the answer.
// For single-threaded programs.
#pragma once

#include <memory>

namespace kiln {

/// Takes ownership until `freeLeftovers`, which destroys in the same order.
void freeLater(std::shared_ptr<void> object);
void freeLeftovers();

} // namespace kiln
