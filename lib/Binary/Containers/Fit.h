// Whether a runtime would load an image on a chip, and if not, why.
#pragma once

#include "Binary/Containers/Containers.h"

namespace kiln {

constexpr unsigned newestCodeObjectVersion = 6;

/// Empty if code of `format` for `code` runs on `device`. A feature that
/// `device` leaves open fits either setting.
std::string whyUnfit(const Target &code, Format format, const Target &device);

/// HIP compiles such an image for any AMD chip that has no code of its own.
bool isAmdSpirv(const FoundImage &image);

/// Also checks the code object version against `newestVersion`, unless the
/// image is compressed: then ask `whyUnfitVersion` once it is loaded.
std::string whyUnfit(const FoundImage &image, const Target &device,
                     unsigned newestVersion = newestCodeObjectVersion);
std::string whyUnfitVersion(const Artifact &image,
                            unsigned newestVersion = newestCodeObjectVersion);

/// Whether they are one piece of code, built in two ways.
bool areAlternatives(const FoundImage &left, const FoundImage &right);

/// The positions of the images that fit `device` best in their container: its
/// own chip if there is code for that, else a generic target or the closest
/// older sm.
std::vector<size_t>
fittingImages(llvm::ArrayRef<FoundImage> images, const Target &device,
              unsigned newestVersion = newestCodeObjectVersion);

/// "no image fits gfx90a:xnack+: ...", with the reasons.
std::string explainNoFit(llvm::ArrayRef<FoundImage> images,
                         const Target &device,
                         unsigned newestVersion = newestCodeObjectVersion);

} // namespace kiln
