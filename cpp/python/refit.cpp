// What pyrec.fit reads from the engine, and gives it.
#include <pybind11/stl.h>

#include "python/convert.h"
#include "python/engine_type.h"

namespace pyrec::python {

void bind_refit(py::module_& module, const EngineType& type) {
  type.def("_evidence", [](Engine& engine, size_t most_events, const NamedValues& trial) {
    TrainingEvents all = without_gil([&] { return engine.refitter().events(most_events, trial); });
    return py::make_tuple(to_array(std::move(all.user_ends)), to_array(std::move(all.slots)),
                          to_array(std::move(all.kinds)), to_array(std::move(all.tastes)),
                          to_array(std::move(all.places)), to_array(std::move(all.exposures)),
                          to_array(std::move(all.weights)));
  });
  type.def("_likelihoods", [](Engine& engine, size_t most_events, const NamedValues& trial) {
    std::vector<double> sums;
    for (const Likelihoods& user : without_gil([&] { return engine.refitter().likelihoods(most_events, trial); }))
      sums.insert(sums.end(), user.begin(), user.end());
    return to_array(std::move(sums)).attr("reshape")(-1, kTasteWeights.size());
  });
  type.def("_vectors", [](Engine& engine) {
    return to_array(without_gil([&] { return engine.refitter().vectors(); })).attr("reshape")(-1, engine.width());
  });
  type.def("_metric", [](Engine& engine) {
    return to_array(briefly([&] { return engine.refitter().metric(); })).attr("reshape")(-1, engine.width());
  });
  type.def("_spread", [](Engine& engine) { return briefly([&] { return engine.refitter().spread(); }); });
  type.def("_adopt", [](Engine& engine, const Dense<float>& metric, const Dense<float>& carry,
                        const Dense<int16_t>& vectors, const NamedValues& trial) {
    const std::span rows(vectors.data(), static_cast<size_t>(vectors.size()));
    without_gil([&] { engine.refitter().adopt(to_vector(metric), to_vector(carry), rows, trial); });
  });
  type.def("_factor_axes", [](Engine& engine) {
    return to_array(briefly([&] { return engine.refitter().factor_axes(); })).attr("reshape")(-1, engine.width());
  });

  py::class_<Rehearsal>(module, "Rehearsal")
      .def(py::init([](py::handle self) {
             Engine& engine = engine_of(self);
             return without_gil([&] { return engine.rehearsal(); });
           }),
           py::keep_alive<1, 2>())
      .def_property_readonly("n_clicks", &Rehearsal::n_clicks)
      .def_property_readonly("n_new", &Rehearsal::n_new)
      .def_property_readonly("n_uncounted", &Rehearsal::n_uncounted)
      .def_property_readonly("is_lasting", &Rehearsal::is_lasting)
      .def("pairs",
           [](Rehearsal& self, bool with_held_out) {
             Sequences::Pairs pairs = without_gil([&] { return self.pairs(with_held_out); });
             return py::make_tuple(to_array(std::move(pairs.counts)), to_array(std::move(pairs.slots)),
                                   to_array(std::move(pairs.starts)));
           })
      .def("held_out", [](Rehearsal& self) { return to_array(self.held_out()).attr("reshape")(-1, 2); })
      .def("set_space",
           [](Rehearsal& self, const Dense<int16_t>& rows, const Dense<float>& metric, const Dense<float>& axes,
              const Dense<uint32_t>& draft) {
             FittedSpace fitted{{rows.data(), static_cast<size_t>(rows.size())},
                                to_vector(metric),
                                to_vector(axes),
                                {draft.data(), static_cast<size_t>(draft.size())}};
             without_gil([&] { self.set_space(std::move(fitted)); });
           })
      .def("train", [](Rehearsal& self) { return without_gil([&] { return self.train(); }); })
      .def("adopt", [](Rehearsal& self) { without_gil([&] { self.adopt(); }); });
}

}  // namespace pyrec::python
