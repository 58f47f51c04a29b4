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
  // Gives candidates their scores, or kBarred. It need be right only about the best n. It returns what the sources'
  // objective must reach to be among those, or kBarred if it cannot tell.
  std::function<float(std::span<Candidate>, size_t n)> score;
  Order order;
  Source* everything = scan;  // the last resort, and the only one if there are no sources
};

Slate run(const Pipeline& pipeline, const ResolvedRequest& request);

}  // namespace pyrec
