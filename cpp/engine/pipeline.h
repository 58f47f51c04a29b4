// Runs the three stages that make every list: retrieve, score and select.
#pragma once

#include <functional>

#include "engine/request.h"
#include "policy/selection.h"
#include "retrieve/source.h"

namespace pyrec {

struct Pipeline {
  const Subject& subject;
  std::span<Source* const> sources;  // whose candidates compete by score
  std::span<Source* const> assured;  // whose candidates are all open to a diverse or a sampled slate
  // Gives candidates their scores, or kBarred. It need be right only about the best n.
  std::function<void(std::span<Candidate>, size_t n)> score;
  Order order;
  Source* everything = scan;         // the last resort, and the only one if there are no sources
  bool scores_are_objective = true;  // or the sources cannot tell what beats the candidates so far
};

Slate run(const Pipeline& pipeline, const ResolvedRequest& request);

}  // namespace pyrec
