// Copying, saving and loading. docs/architecture.md describes the format.
#pragma once

#include <iosfwd>
#include <string>

#include "engine/state.h"

namespace pyrec {

// Each user is taken as they stood at some moment during the call. `notes` are the caller's own.
void copy_state(State& state, State& blank);
void write_model_file(State& state, std::ostream& out, std::string notes);
void read_model_file(std::istream& in, State& blank, std::string& notes);

}  // namespace pyrec
