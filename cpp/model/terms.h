// The terms that the score adds to a user's taste. A new one is a file in terms/ and a name in this list.
#pragma once

#include "model/all_terms.h"  // the build writes it: an include for each header in terms/

namespace pyrec {

using Terms = TermList<Appeal, ItemLiking, Fatigue, Trend, Freshness, CoReading, TagLiking>;

}  // namespace pyrec
