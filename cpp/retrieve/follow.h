// Carrying a user's search through an update.
#pragma once

#include "model/feedback.h"
#include "model/lasting_score.h"
#include "model/user/taste_change.h"
#include "retrieve/search.h"

namespace pyrec {

// The pool is not scored again. Each score gains an estimate of its change, from the item's signs and the taste's move.
void follow_update(Search& search, const LastingScore& lasting, const TasteChange& change, const Feedback& feedback);

// Clicked items drop out of the pool. This brings them back when a repeat may have come to pay.
void rescore_repeats(Search& search, const LastingScore& lasting);

}  // namespace pyrec
