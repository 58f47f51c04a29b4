// Keeping the crowd's lists. The caller holds the crowd's lock alone.
#pragma once

#include "model/model.h"

namespace pyrec {

// The most read items are sure to be among the hot ones, up to this many.
constexpr size_t kSurelyHot = 128;

void note_hot(Model& model, Slot slot);
// Chooses the shortlist anew, thins out the hot items if there are many, and ends the trials that have told enough.
void refresh_lists(Model& model);
// At most n, the most read first. A shared lock will do.
std::vector<Slot> most_read_on_shortlist(const Crowd& crowd, size_t n);

}  // namespace pyrec
