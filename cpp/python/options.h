// The options of every call that returns items.
#pragma once

#include <array>
#include <chrono>

#include "python/convert.h"

namespace pyrec::python {

constexpr std::array kOptionNames{"tags",  "max_age", "max_per_tag", "all_tags", "exclude_tags",
                                  "boost", "pins",    "diversity",   "context"};

// A method's own names, and then those.
template <size_t N>
constexpr auto with_options(const char* const (&own)[N]) {
  std::array<const char*, N + kOptionNames.size()> names{};
  std::ranges::copy(kOptionNames, std::ranges::copy(own, names.begin()).out);
  return names;
}

class Options {
 public:
  // `values` are a call's, which end with those of kOptionNames.
  Options(const Engine& engine, py::handle k, py::handle exclude, py::handle exact, py::handle now,
          std::span<const py::handle> values) {
    const auto rest = values.last(kOptionNames.size());
    if (!k.is_none()) request.k = to_count(k, "k", 0);
    if (!exclude.is_none()) {
      owners_.append(exclude, "exclude", "an item id");
      request.excluded.swap(owners_.ids);
    }
    if (!exact.is_none()) request.exact = to_flag(exact);
    request.now = to_moment(engine, now);
    if (!rest[0].is_none()) request.filter.needed.push_back(to_tags(rest[0]));
    if (!rest[1].is_none()) set_max_age(rest[1]);
    if (!rest[2].is_none()) set_caps(rest[2]);
    if (!rest[3].is_none()) set_all_tags(to_tags(rest[3]));
    if (!rest[4].is_none()) request.filter.barred = to_tags(rest[4]);
    if (!rest[5].is_none()) set_boosts(rest[5]);
    if (!rest[6].is_none()) set_pins(rest[6]);
    if (!rest[7].is_none()) request.diversity = static_cast<float>(to_number(rest[7], "diversity", 1));
    request.context = to_context(rest[8]);
  }

  // Call it with the GIL.
  void warn_if_futile(const Engine& engine, size_t n_found) const {
    // A misspelt tag would make a paywall's exclusion fail open.
    if (request.filter.active())
      if (const Tags tags = briefly([&] { return engine.unknown_tags(request.filter); });
          !tags.empty() && PyErr_WarnFormat(PyExc_UserWarning, 1, "a filter names the tag %R, which no item has",
                                            py::str(tags[0]).ptr()))
        throw py::error_already_set();
    if (request.filter.since && n_found <= request.pins.size() &&
        briefly([&] { return !engine.has_times() && engine.n_items(); }) &&
        PyErr_WarnEx(PyExc_UserWarning, "max_age passes nothing, as no item has a time; give the items times", 1))
      throw py::error_already_set();
  }

  Request request;

 private:
  static constexpr double kMostBoost = 1e30;

  static void check_count(size_t n, const char* what) {
    if (n > kMaxControls)
      throw BadInput(std::string(what) + " may have at most " + std::to_string(kMaxControls) + " entries");
  }

  // Calls action(key, value) for each entry of a mapping.
  template <class Action>
  void each_entry(py::handle mapping, const char* what, const char* wanted, Action action) {
    if (!PyDict_Check(mapping.ptr()) && !py::hasattr(mapping, "keys")) wrong_type(what, wanted, mapping);
    const py::dict entries(py::reinterpret_borrow<py::object>(mapping));
    const py::tuple pairs = owners_.owners.emplace_back(py::reinterpret_steal<py::list>(PyDict_Items(entries.ptr())));
    check_count(pairs.size(), what);
    for (const py::handle pair : pairs) action(PyTuple_GET_ITEM(pair.ptr(), 0), PyTuple_GET_ITEM(pair.ptr(), 1));
  }

  void set_max_age(py::handle max_age) {
    const double age = to_seconds(max_age, "max_age", "total_seconds");
    if (age < 0) throw BadInput("max_age must not be negative, not " + py::repr(max_age).cast<std::string>());
    const std::chrono::duration<double> clock = std::chrono::system_clock::now().time_since_epoch();
    request.filter.since = request.now.value_or(clock.count()) - age;
  }

  void set_caps(py::handle caps) {
    if (PyLong_Check(caps.ptr()) || !py::hasattr(caps, "keys"))
      return request.caps.push_back({"", to_count(caps, "max_per_tag", 1)});
    each_entry(caps, "max_per_tag", "a dict", [this](py::handle prefix, py::handle most) {
      request.caps.push_back({std::string(to_text(prefix, "a key of max_per_tag")), to_count(most, "max_per_tag", 1)});
    });
  }

  void set_all_tags(Tags tags) {
    check_count(tags.size(), "all_tags");
    for (std::string& tag : tags) request.filter.needed.push_back({std::move(tag)});
  }

  void set_boosts(py::handle boosts) {
    each_entry(boosts, "boost", "a dict from tags to factors", [this](py::handle key, py::handle value) {
      const std::string tag(to_text(key, "a boosted tag"));
      const double factor = to_number(value, "a boost", kMostBoost);
      factor > 0 ? request.boosts.add(tag, factor) : request.filter.barred.push_back(tag);
    });
  }

  void set_pins(py::handle pins) {
    each_entry(pins, "pins", "a dict from positions to items", [this](py::handle position, py::handle item) {
      request.pins.emplace_back(to_count(position, "a pin's position", 0), to_id(item, "a pinned item"));
    });
    std::ranges::sort(request.pins, {}, [](const auto& pin) { return pin.first; });
  }

  Ids owners_;  // of the ids' text
};

}  // namespace pyrec::python
