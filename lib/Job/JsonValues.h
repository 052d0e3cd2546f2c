// How all parts of a report write their values.
#pragma once

#include "Job/Finding.h"
#include "Support/Text.h"

#include "llvm/Support/JSON.h"

namespace kiln {

llvm::json::Value stringOrNull(llvm::StringRef string);
llvm::json::Value positiveOrNull(uint32_t number);
void writeNumber(llvm::json::OStream &json, llvm::StringRef key, double number);
/// Into an object that is open.
void writePlace(llvm::json::OStream &json, const Finding::Place &place);

} // namespace kiln
