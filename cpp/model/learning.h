// What one event teaches: the user, the crowd and the ranker. The caller holds the user's lock, and the model's alone.
#pragma once

#include "model/feedback.h"
#include "model/model.h"
#include "model/user/user.h"

namespace pyrec {

// Whether the next click from outside is to teach the ranker. That costs as much as a slate, so in time only some do.
bool ranker_wants_rivals(const Model& model);

// `rivals` are the items that the user could have been led to instead, if the ranker wants them.
void learn_event(Model& model, User& user, const Feedback& feedback, std::optional<double> now,
                 std::span<const Slot> rivals, bool is_backfill = false);

// Counts an event of a user who is kept elsewhere.
void witness_event(Model& model, std::span<const Counted> items, std::optional<double> now);

// Teaches a network that the clicked items were chosen out of the rivals. Returns its gain, if any was among them.
std::optional<float> learn_choice(Network& network, const class LastingScore& lasting, std::span<const Slot> clicked,
                                  std::span<const Slot> rivals, bool after_attraction, float weight);

// Chooses the shortlists anew.
void refresh_lists(Model& model);

}  // namespace pyrec
