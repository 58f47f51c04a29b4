// Carrying a user's search through their updates.
#pragma once

#include "model/feedback.h"
#include "model/lasting_score.h"
#include "retrieve/search.h"

namespace pyrec {

// After an update: lists the items whose records have changed, for the next search to score again.
void note_update(Pool& pool, const Moment& moment, const Feedback& feedback);

// Brings a pool up to date. It is not scored again: each score gains an estimate of its change, from the item's signs
// and the move of its taste since the last search.
void follow_user(Search& search, const LastingScore& lasting);

}  // namespace pyrec
