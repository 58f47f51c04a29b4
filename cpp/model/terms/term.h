// A term is a set of features, which the ranker weighs. model/ranker/features.cpp lists the terms.
//
// It has a `kName`, by which `explain` reports it, a count of `kFeatures`, and
//
//   static void write(const LastingScore& score, std::span<const Slot> slots, Columns out)
//
// which fills a column for each feature, with a row for each item. The columns start as zeros, and a feature should be
// 0 for an old item that nobody has met and that is like nothing. The caller holds the model's lock.
#pragma once

#include "base/scratch.h"
#include "model/lasting_score.h"
