// The methods that return items.
#include "python/options.h"
#include "python/vectorcall.h"

namespace pyrec::python {
namespace {

constexpr size_t kListed = 10;  // items, where no k is given

// Calls (engine.*make)(user, request), and gives what it returns to `answer`, with the call's options.
template <auto make, class Answer>
py::object for_one_user(const char* name, Engine& engine, PyObject* const* args, Py_ssize_t n_args, PyObject* keywords,
                        Answer answer) {
  static constexpr auto kNames = with_options({"user", "k", "exclude", "exact", "now"});
  const auto values = parse(name, kNames, 1, 4, args, n_args, keywords);
  const Id user = to_id(values[0], "a user id");
  const Options options(engine, values[1], values[2], values[3], values[4], values);
  const auto call = [&] { return (engine.*make)(user, options.request); };
  // Giving up the GIL costs more than an ordinary slate does.
  return answer(options.request.is_plain() && options.request.k <= 32u ? briefly(call) : without_gil(call), options);
}

py::object recommend(Engine& engine, PyObject* const* args, Py_ssize_t n_args, PyObject* keywords) {
  const auto answer = [&](const IdList& slate, const Options& options) {
    options.warn_if_futile(engine, slate.size());
    return from_ids(slate);
  };
  return for_one_user<&Engine::recommend>("recommend", engine, args, n_args, keywords, answer);
}

py::object sample(Engine& engine, PyObject* const* args, Py_ssize_t n_args, PyObject* keywords) {
  const auto answer = [&](const DrawnSlate& slate, const Options& options) {
    options.warn_if_futile(engine, slate.ids.size());
    py::list chances(slate.chances.size());
    for (size_t i = 0; i < slate.chances.size(); ++i) chances[i] = py::float_(slate.chances[i]);
    return py::make_tuple(from_ids(slate.ids), chances);
  };
  return for_one_user<&Engine::sample>("sample", engine, args, n_args, keywords, answer);
}

py::object recommend_many(Engine& engine, PyObject* const* args, Py_ssize_t n_args, PyObject* keywords) {
  static constexpr auto kNames = with_options({"users", "k", "exclude", "exact", "now", "threads"});
  const auto values = parse("recommend_many", kNames, 1, 4, args, n_args, keywords);
  const Ids users(values[0], "users", "a user id");
  const Options options(engine, values[1], values[2], values[3], values[4], values);
  const size_t threads = to_threads(values[5]);
  const std::vector<IdList> slates =
      without_gil([&] { return engine.recommend_many(users.ids, options.request, threads); });
  if (!slates.empty()) options.warn_if_futile(engine, slates[0].size());
  const size_t k = options.request.k.value_or(engine.slate_size());
  const auto cell = [&](size_t row, size_t i) { return i < slates[row].size() ? slates[row][i] : kNoItem; };
  const bool text = std::ranges::any_of(slates, &IdList::has_text);
  py::array table(text ? py::dtype("O") : py::dtype::of<int64_t>(), {slates.size(), k});
  void* cells = table.mutable_data();
  for (size_t row = 0; row < slates.size(); ++row) {
    for (size_t i = 0; i < k; ++i) {
      if (text) {
        Py_XSETREF(static_cast<PyObject**>(cells)[row * k + i], from_id(cell(row, i)));
      } else {
        static_cast<int64_t*>(cells)[row * k + i] = cell(row, i).number;
      }
    }
  }
  return table;
}

py::list from_scored(const ScoredIds& found, py::handle with_scores) {
  py::list items = from_ids(found.ids);
  if (to_flag(with_scores))
    for (size_t i = 0; i < items.size(); ++i) items[i] = py::make_tuple(items[i], found.scores[i]);
  return items;
}

py::object rank(Engine& engine, PyObject* const* args, Py_ssize_t n_args, PyObject* keywords) {
  static constexpr auto kNames =
      with_options({"user", "items", "k", "now", "with_scores", "exclude", "exact", "skip_unknown"});
  const auto values = parse("rank", kNames, 2, 5, args, n_args, keywords);
  const Id user = to_id(values[0], "a user id");
  const Ids items(values[1], "items", "an item id");
  const Options options(engine, values[2], values[5], values[6], values[3], values);
  const bool skips_unknown = to_flag(values[7]);
  const auto call = [&] { return engine.rank(user, items.ids, options.request, skips_unknown); };
  const ScoredIds found = items.ids.size() <= 128 ? briefly(call) : without_gil(call);
  options.warn_if_futile(engine, found.ids.size());
  return from_scored(found, values[4]);
}

// `values` start with k, now, user, exclude, exact and with_scores. It calls find(user, request) without the GIL.
template <class Find>
py::object look_up(const Engine& engine, std::span<const py::handle> values, Find find) {
  Options options(engine, values[0], values[3], values[4], values[1], values);
  if (!options.request.k) options.request.k = kListed;
  const auto user = values[2].is_none() ? std::nullopt : std::optional(to_id(values[2], "a user id"));
  const ScoredIds found = without_gil([&] { return find(user, options.request); });
  options.warn_if_futile(engine, found.ids.size());
  return from_scored(found, values[5]);
}

py::object trending(Engine& engine, PyObject* const* args, Py_ssize_t n_args, PyObject* keywords) {
  static constexpr auto kNames = with_options({"k", "now", "user", "exclude", "exact", "with_scores"});
  return look_up(engine, parse("trending", kNames, 0, 2, args, n_args, keywords),
                 [&](const std::optional<Id>& user, const Request& request) { return engine.trending(user, request); });
}

py::object similar(Engine& engine, PyObject* const* args, Py_ssize_t n_args, PyObject* keywords) {
  static constexpr auto kNames = with_options({"item", "k", "now", "user", "exclude", "exact", "with_scores"});
  const auto values = parse("similar", kNames, 1, 2, args, n_args, keywords);
  const Id item = to_id(values[0], "an item id");
  return look_up(engine, std::span(values).subspan(1), [&](const std::optional<Id>& user, const Request& request) {
    return engine.similar(item, user, request);
  });
}

py::object search(Engine& engine, PyObject* const* args, Py_ssize_t n_args, PyObject* keywords) {
  static constexpr auto kNames = with_options({"vector", "k", "now", "user", "exclude", "exact", "with_scores"});
  const auto values = parse("search", kNames, 1, 2, args, n_args, keywords);
  const std::vector<float> query = to_vector(Dense<float>(py::reinterpret_borrow<py::object>(values[0])));
  return look_up(engine, std::span(values).subspan(1), [&](const std::optional<Id>& user, const Request& request) {
    return engine.search(query, user, request);
  });
}

#define PYREC_OPTIONS                                                                                    \
  "tags=None, max_age=None, max_per_tag=None, all_tags=None, exclude_tags=None, boost=None, pins=None, " \
  "diversity=0.0, context=None"

PyMethodDef methods[] = {
    define<recommend>("recommend",
                      "recommend($self, user, k=None, exclude=None, exact=False, *, now=None, " PYREC_OPTIONS R"()
--

Return a list of up to k item ids for the user, best first. An unknown user gets what is working, and no state.

exclude bars items from this slate; exact ranks the whole catalogue by score, without exploration. now is the time of
the slate: by default the model's clock, and for max_age and items dated ahead, the real time. An item needs any of
tags, all of all_tags and none of exclude_tags, and to be no older than max_age seconds. max_per_tag caps the items that
share a tag, or as a dict, a tag with a prefix. boost maps tags to factors on their items' odds, and pins positions to
items. diversity runs from 0 to 1. context maps names, such as country, to strings. May run beside any other method.)"),
    define<sample>("sample", "sample($self, user, k=None, exclude=None, exact=False, *, now=None, " PYREC_OPTIONS R"()
--

Draw a slate at random, and return it with each item's chance of its position, given the positions before it.

exploration sets how far it strays; at 0, or with exact, it is recommend's slate. A pin has the chance 1. The options
are recommend's. May run beside any other method.)"),
    define<recommend_many>(
        "recommend_many",
        "recommend_many($self, users, k=None, exclude=None, exact=False, *, now=None, threads=None, " PYREC_OPTIONS R"()
--

Return an array with the slate that recommend would give each user, short rows padded with -1.

It holds int64, or objects if any id is a string. Uses all cores without the GIL. May run beside any other method.)"),
    define<rank>("rank",
                 "rank($self, user, items, k=None, now=None, with_scores=False, *, exclude=None, exact=False, "
                 "skip_unknown=False, " PYREC_OPTIONS R"()
--

Return those of the items that the user may be shown, or the best k, by the chance of a click if they are shown.
with_scores gives pairs of an id and its score. The other options are recommend's. May run beside any other method.)"),
    define<trending>(
        "trending",
        "trending($self, k=10, now=None, *, user=None, exclude=None, exact=False, with_scores=False, " PYREC_OPTIONS
        R"()
--

Return up to k ids of the items most read lately, the most read first.

A user's blocks and clicks are left out. with_scores gives pairs of an id and its faded clicks. The other options are
recommend's. May run beside any other method.)"),
    define<similar>("similar",
                    "similar($self, item, k=10, *, now=None, user=None, exclude=None, exact=False, "
                    "with_scores=False, " PYREC_OPTIONS R"()
--

Return up to k ids of the items most like this one, and never itself.

A user's blocks and clicks are left out, and their taste tilts the order. with_scores gives pairs of an id and its
cosine. The other options are recommend's. May run beside any other method.)"),
    define<search>("_search", "The part of search that takes a float32 vector."),
};

}  // namespace

void add_slates(py::handle type) { add_methods(type, methods); }

}  // namespace pyrec::python
