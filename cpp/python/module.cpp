// The _pyrec extension. pyrec.Recommender derives from its Engine and calls the underscore methods.
#include <pybind11/stl.h>

#include <cerrno>
#include <fstream>

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "base/recent_keys.h"
#include "python/convert.h"
#include "python/engine_type.h"
#include "python/vectorcall.h"

namespace pyrec::python {
namespace {

Matrix to_matrix(const Dense<float>& array) {
  if (array.ndim() != 2) throw BadInput("vectors must have two axes");
  return {array.data(), static_cast<size_t>(array.shape(0)), static_cast<size_t>(array.shape(1))};
}

NewLabels to_labels(py::handle tags, const std::optional<Dense<double>>& times, size_t n) {
  NewLabels labels;
  if (!tags.is_none())
    for (const py::handle row : to_tuple(tags, "tags")) labels.tags.push_back(to_tags(row));
  if (times) labels.times = to_vector(*times);
  if (n && ((!tags.is_none() && labels.tags.empty()) || (times && labels.times.empty())))
    throw BadInput("tags and times need an entry for each of the " + std::to_string(n) + " items");
  return labels;
}

void build(py::handle self, const Dense<float>& vectors, py::handle item_ids, py::handle tags,
           const std::optional<Dense<double>>& times, py::handle slate_size, bool learn_repeats, uint8_t hidden_copies,
           uint64_t seed, const py::function& find_links) {
  const Matrix matrix = to_matrix(vectors);
  const Ids items(item_ids, "item_ids", "an item id");
  const NewLabels labels = to_labels(tags, times, matrix.rows);
  const size_t size = to_count(slate_size, "slate_size", 1);
  Engine::check_slate_size(size);
  without_gil([&] { Catalogue::check(matrix, items.ids, labels); });
  const Dense<uint32_t> links = run_python(PyObject_CallOneArg, find_links.ptr(), vectors.ptr());
  install(self, without_gil([&] {
            Catalogue catalogue(matrix, items.ids, labels, {links.data(), static_cast<size_t>(links.size())});
            catalogue.find_copies(Copies{hidden_copies}, matrix);
            return std::make_unique<Engine>(std::move(catalogue), size, learn_repeats ? Repeat::kLearn : Repeat::kNever,
                                            seed);
          }));
}

// Runs `action` on a stream without the GIL, and turns a failure of the file into an OSError.
template <class Stream, class Action>
void with_file(const py::bytes& path, Action action) {
  const std::string name = path;
  const int error = without_gil([&] {
    Stream stream(name, std::ios::binary);
    if (!stream) return errno;
    try {
      stream.exceptions(std::ios::badbit);
      action(stream);
    } catch (const std::ios::failure&) {
      return errno ? errno : EIO;
    }
    return 0;
  });
  if (!error) return;
  errno = error;
  PyErr_SetFromErrnoWithFilename(PyExc_OSError, name.c_str());
  throw py::error_already_set();
}

// Returns what `read_notes` makes of the notes. If that raises, the object stays unbuilt.
py::object load(py::handle self, const py::bytes& path, const py::function& read_notes) {
  std::unique_ptr<Engine> engine;
  std::string text;
  with_file<std::ifstream>(path, [&](std::istream& in) { engine = Engine::load(in, text); });
  py::object notes = run_python(PyObject_CallOneArg, read_notes.ptr(), py::bytes(text).ptr());
  install(self, std::move(engine));
  return notes;
}

// A method of one user, run without the GIL.
template <auto method>
auto for_user(Engine& engine, py::handle user) {
  const Id id = to_id(user, "a user id");
  return without_gil([&] { return (engine.*method)(id); });
}

template <auto method>
auto getter(Engine& engine) {
  return briefly([&] { return (engine.*method)(); });
}

template <auto method>
auto of_item(Engine& engine, py::handle item) {
  const Id id = to_id(item, "an item id");
  return briefly([&] { return (engine.*method)(id); });
}

template <auto method>
py::list give_history(Engine& engine, py::handle user, py::handle history, bool skip_unknown) {
  const Id id = to_id(user, "a user id");
  const Ids items(history, "history", "an item id");
  return from_ids(without_gil([&] {
    (engine.accounts().*method)(id, items.ids, skip_unknown);
    return skip_unknown ? engine.unknown_items(items.ids, true) : IdList();
  }));
}

template <auto method>
void change_blocks(Engine& engine, py::handle user, py::handle item_ids, py::handle tags) {
  const Id id = to_id(user, "a user id");
  const Ids items(item_ids, "items", "an item id");
  const Tags names = to_tags(tags);
  without_gil([&] { (engine.accounts().*method)(id, items.ids, names); });
}

py::tuple user_facts(Engine& engine, py::handle user) {
  const Id id = to_id(user, "a user id");
  const UserFacts facts = without_gil([&] { return engine.accounts().facts(id); });
  py::list events, tastes;
  for (const UserFacts::Event& event : facts.events)
    events.append(py::make_tuple(from_ids(event.slate), from_ids(event.clicked), event.from_outside, event.weight));
  for (const UserFacts::Liking& taste : facts.tastes)
    tastes.append(py::make_tuple(taste.vector, taste.bias, taste.evidence));
  return py::make_tuple(from_ids(facts.history), from_ids(facts.clicked), from_ids(facts.shown),
                        from_ids(facts.blocked_items), facts.blocked_tags, from_ids(facts.disliked), events, tastes,
                        facts.last_active);
}

void bind_accounts(const EngineType& type) {
  type.def("_add_user", &give_history<&Accounts::add>);
  type.def("_add_history", &give_history<&Accounts::add_history>);
  type.def("_block", &change_blocks<&Accounts::block>);
  type.def("_dislike", [](Engine& engine, py::handle user, py::handle item, py::handle now) {
    const Id user_id = to_id(user, "a user id"), item_id = to_id(item, "an item id");
    const std::optional<double> time = to_event_time(engine, now);
    briefly([&] { engine.accounts().dislike(user_id, item_id, time); });
  });
  type.def("_unblock", &change_blocks<&Accounts::unblock>);
  type.def("_user_facts", &user_facts);
  type.def("_remove_user", [](Engine& engine, py::handle user, bool for_good) {
    const Id id = to_id(user, "a user id");
    without_gil([&] { engine.accounts().remove(id, for_good); });
  });
  type.def("_erasures", [](Engine& engine, py::handle user) {
    const Id id = to_id(user, "a user id");
    return briefly([&] { return engine.accounts().erasures(id); });
  });
  type.def("_note_visit", [](Engine& engine, py::handle user, double now) {
    const Id id = to_id(user, "a user id");
    briefly([&] { engine.accounts().note_visit(id, now); });
  });
  type.def("_idle_users", [](Engine& engine, double anyone, double visitors) {
    return from_ids(without_gil([&] { return engine.accounts().idle({anyone, visitors}); }));
  });
  type.def("_remove_idle_users", [](Engine& engine, py::handle ids, double anyone, double visitors) {
    const Ids users(ids, "users", "a user id");
    return from_ids(without_gil([&] { return engine.accounts().remove_idle(users.ids, {anyone, visitors}); }));
  });
  type.def("_merge_users", [](Engine& engine, py::handle visitor, py::handle into) {
    const Id from = to_id(visitor, "a user id"), to = to_id(into, "a user id");
    without_gil([&] { engine.accounts().merge(from, to); });
  });
  type.def("_pack_user", [](Engine& engine, py::handle user) {
    const Id id = to_id(user, "a user id");
    return py::bytes(without_gil([&] { return engine.accounts().pack(id); }));
  });
  type.def("_absorb_user", [](Engine& engine, py::handle user, const std::string& packed) {
    const Id id = to_id(user, "a user id");
    without_gil([&] { engine.accounts().absorb(id, packed); });
  });
}

void bind_users(const EngineType& type) {
  type.def("_score", [](Engine& engine, py::handle user, py::handle items, py::handle now, py::handle context) {
    const std::vector<ContextKey> keys = to_context(context);
    const Id id = to_id(user, "a user id");
    const Ids chosen = items.is_none() ? Ids() : Ids(items, "items", "an item id");
    const auto wanted = items.is_none() ? std::nullopt : std::optional<std::span<const Id>>(chosen.ids);
    const std::optional<double> time = to_moment(engine, now);
    return to_array(without_gil([&] { return engine.score(id, wanted, time, keys); }));
  });
  type.def("_explain", [](Engine& engine, py::handle user, py::handle item, py::handle now, py::handle context) {
    const std::vector<ContextKey> keys = to_context(context);
    const Id user_id = to_id(user, "a user id"), item_id = to_id(item, "an item id");
    const std::optional<double> time = to_moment(engine, now);
    return without_gil([&] { return engine.explain(user_id, item_id, time, keys); });
  });
  type.def("_because", [](Engine& engine, py::handle user, py::handle item, py::handle k) {
    const Id user_id = to_id(user, "a user id"), item_id = to_id(item, "an item id");
    const size_t n = to_count(k, "k", 0);
    return from_ids(briefly([&] { return engine.because(user_id, item_id, n); }));
  });
  type.def("_latest_clicks",
           [](Engine& engine, py::handle user) { return from_ids(for_user<&Engine::latest_clicks>(engine, user)); });
  type.def("_audience", [](Engine& engine, py::handle item, py::handle k, py::handle now) {
    const Id id = to_id(item, "an item id");
    const size_t n = to_count(k, "k", 0);
    const std::optional<double> time = to_moment(engine, now);
    const ScoredIds found = without_gil([&] { return engine.audience(id, n, time); });
    return py::make_tuple(from_ids(found.ids), found.scores);
  });
  type.def("_backfill",
           [](Engine& engine, py::handle user, py::handle slate, py::handle clicked, py::handle now, bool is_bare) {
             const Ids shown(slate, "the slate", "an item id"), clicks(clicked, "clicked", "a clicked item");
             Response response{to_id(user, "a user id"), shown.ids, Clicked(clicks.ids), to_event_time(engine, now)};
             response.from_outside = is_bare, response.surface = is_bare ? Surface::kFeed : Surface::kLogged;
             response.skips_unknown = response.is_backfill = true;
             briefly([&] { engine.update(response); });
           });
  type.def("_user_vector",
           [](Engine& engine, py::handle user) { return to_array(for_user<&Engine::user_vector>(engine, user)); });
  type.def("_tastes", [](Engine& engine, py::handle user) {
    Engine::PlainTastes tastes = for_user<&Engine::plain_tastes>(engine, user);
    const size_t n = tastes.biases.size();
    return py::make_tuple(to_array(std::move(tastes.queries)).attr("reshape")(n, engine.dimension()),
                          to_array(std::move(tastes.biases)), tastes.sharpness, to_array(std::move(tastes.centre)));
  });
  type.def("_start_session", &for_user<&Engine::start_session>);
  type.def("_user_bytes", &for_user<&Engine::user_bytes>);
  type.def("_has_user", [](Engine& engine, py::handle user) {
    const Id id = to_id(user, "a user id");
    return briefly([&] { return engine.has_user(id); });
  });
  type.def("_user_ids", [](Engine& engine) { return from_ids(getter<&Engine::user_ids>(engine)); });
  type.def("_n_users", &getter<&Engine::n_users>);
}

void bind_items(const EngineType& type) {
  type.def("_add_items", [](Engine& engine, py::handle ids, const Dense<float>& vectors, py::handle tags,
                            const std::optional<Dense<double>>& times) {
    const Matrix matrix = to_matrix(vectors);
    const Ids items(ids, "ids", "an item id");
    const NewLabels labels = to_labels(tags, times, matrix.rows);
    without_gil([&] { engine.add_items(matrix, items.ids, labels); });
  });
  type.def("_check_items", [](Engine& engine, py::handle ids, const std::optional<Dense<float>>& vectors,
                              py::handle tags, const std::optional<Dense<double>>& times) {
    const auto matrix = vectors ? std::optional(to_matrix(*vectors)) : std::nullopt;
    const Ids items(ids, "ids", "an item id");
    const NewLabels labels = to_labels(tags, times, items.ids.size());
    without_gil([&] { engine.check_items(matrix, items.ids, labels); });
  });
  type.def("_remove_items", [](Engine& engine, py::handle ids) {
    const Ids items(ids, "ids", "an item id");
    without_gil([&] { engine.remove_items(items.ids); });
  });
  type.def("_update_items",
           [](Engine& engine, py::handle ids, py::handle tags, const std::optional<Dense<double>>& times) {
             const Ids items(ids, "ids", "an item id");
             const NewLabels labels = to_labels(tags, times, items.ids.size());
             without_gil([&] { engine.relabel_items(items.ids, labels); });
           });
  type.def("_set_fingerprints", [](Engine& engine, py::handle ids, const std::vector<uint64_t>& values) {
    const Ids items(ids, "ids", "an item id");
    briefly([&] { engine.set_fingerprints(items.ids, values); });
  });
  type.def("_set_captions",
           [](Engine& engine, py::handle ids, const std::vector<std::pair<std::string, std::string>>& pairs) {
             const Ids items(ids, "ids", "an item id");
             std::vector<Caption> captions;
             for (const auto& [title, link] : pairs) captions.push_back({title, link});
             briefly([&] { engine.set_captions(items.ids, captions); });
           });
  type.def("_item_facts", [](Engine& engine, py::handle ids) {
    const Ids items(ids, "ids", "an item id");
    py::list all;
    for (const std::optional<ItemFacts>& item : briefly([&] { return engine.item_facts(items.ids); }))
      all.append(item ? py::object(py::make_tuple(item->tags,
                                                  std::isnan(item->time) ? std::nullopt : std::optional(item->time),
                                                  item->fingerprint, item->caption.title, item->caption.link))
                      : py::none());
    return all;
  });
  type.def("_item_vector", &of_item<&Engine::item_vector>);
  type.def("_unknown_items", [](Engine& engine, py::handle ids, bool or_expired) {
    const Ids items(ids, "ids", "an item id");
    return from_ids(without_gil([&] { return engine.unknown_items(items.ids, or_expired); }));
  });
  type.def("_seconds", [](Engine& engine, py::handle given) {
    const std::optional<double> time = to_time(engine, given, "the time");
    if (!time) wrong_type("the time", "seconds, or an object of the datetime module", given);
    return *time;
  });
  type.def("_items_before", [](Engine& engine, double time) {
    return from_ids(without_gil([&] { return engine.items_before(time); }));
  });
  type.def("_item_page", [](Engine& engine, size_t first, size_t n) {
    const auto [ids, extent] = briefly([&] { return engine.item_page(first, n); });
    return py::make_tuple(from_ids(ids), extent);
  });
  type.def("_unknown_tags", [](Engine& engine, py::handle tags) {
    const Filter filter{{to_tags(tags)}};
    return briefly([&] { return engine.unknown_tags(filter); });
  });
  type.def("_has_times", &getter<&Engine::has_times>);
  type.def("_hidden_copies", [](Engine& engine) { return static_cast<int>(engine.hidden_copies()); });
  type.def("_catalogue_version", &getter<&Engine::catalogue_version>);
  type.def("_has_item", &of_item<&Engine::has_item>);
  type.def("_item_ids", [](Engine& engine) { return from_ids(getter<&Engine::item_ids>(engine)); });
  type.def("_n_items", &getter<&Engine::n_items>);
  type.def("_dimension", &getter<&Engine::dimension>);
}

void bind_recent_keys(py::module_& module) {
  py::class_<RecentKeys>(module, "RecentKeys")
      .def(py::init([](uint32_t most, const Dense<uint64_t>& oldest_first) {
        return without_gil([&] {
          RecentKeys keys(most);
          for (const uint64_t key : std::span(oldest_first.data(), static_cast<size_t>(oldest_first.size())))
            keys.add(key);
          return keys;
        });
      }))
      .def("__contains__", &RecentKeys::contains)
      .def("add", &RecentKeys::add)
      .def("oldest_first", [](const RecentKeys& keys) { return to_array(keys.oldest_first()); });
}

}  // namespace

PYBIND11_MODULE(_pyrec, module) {
  module.def(
      "simd_level", [] { return kernels().name; }, "The instruction set in use: avx512, avx2, neon or portable.");
  module.def("setting_names", &Settings::names);
  module.def("release_freed_memory", [] {
#ifdef __GLIBC__
    without_gil([] { malloc_trim(0); });
#endif
  });
  module.def("limit_cores", &limit_cores);
  module.def("default_threads", &default_threads);
  park_daemon_threads_at_exit();
  kernels();  // a bad PYREC_SIMD fails the import

  const EngineType type(module);
  type.def_builder("_build", &build);
  type.def_builder("_load", &load);
  type.def_builder("_copy_from", [](py::handle self, py::handle other) {
    Engine& original = engine_of(other);
    install(self, without_gil([&] { return original.copy(); }));
  });
  type.def("_save", [](Engine& engine, const py::bytes& path, const std::string& notes) {
    with_file<std::ofstream>(path, [&](std::ostream& out) { engine.save(out, notes); });
  });
  type.def("_estimates", [](Engine& engine) {
    const std::shared_ptr<const Estimates> estimates = engine.estimates();
    py::dict all;
    all["attention"] = estimates->attention, all["half_life"] = estimates->ageing.half_life;
    all["taste_weight"] = estimates->taste_weight, all["appeal_weight"] = estimates->appeal_weight;
    all["has_slates"] = estimates->has_slates != 0;
    all["outside_share"] = estimates->outside_share, all["is_ranking"] = estimates->is_ranking != 0;
    return all;
  });
  type.def("_feed_attention",
           [](Engine& engine, size_t n) { return briefly([&] { return engine.feed_attention(n); }); });
  type.def("_clock", &getter<&Engine::clock>);
  type.def("_slate_size", &getter<&Engine::slate_size>);
  type.def("_learns_repeats", [](Engine& engine) { return engine.repeat() == Repeat::kLearn; });
  type.def("_setting",
           [](Engine& engine, std::string_view name) { return briefly([&] { return engine.setting(name); }); });
  type.def("_set_setting", [](Engine& engine, std::string_view name, double value) {
    briefly([&] { engine.set_setting(name, value); });
  });
  bind_accounts(type);
  bind_users(type);
  bind_items(type);
  bind_refit(module, type);
  bind_recent_keys(module);
  add_slates(type.handle());
  add_updates(type.handle());
}

}  // namespace pyrec::python
