// For whom, when and in what context items are scored.
#pragma once

#include "model/co_reading.h"
#include "model/model.h"
#include "model/user/user.h"

namespace pyrec {

// A view, made for each call.
struct Moment {
  Moment(const Model& model, const User& user, std::optional<double> now = {}, Context context = {})
      : Moment(model, user, now, context, model.crowd.glance()) {}

  float age(Slot slot) const { return Ageing::age(model.catalogue.codes().standing(slot).birth, present); }

  // These two need the model's lock.
  Instant instant() const { return model.crowd.clock().at(model.crowd.clock().time_of(now)); }
  const CoReading& co_reading() const {
    return co_reading_ ? *co_reading_
                       : co_reading_.emplace(model.catalogue, model.crowd, user.reading.clicks, instant().time);
  }

  const Model& model;
  const User& user;
  std::optional<double> now;
  Context context;
  std::shared_ptr<const Estimates> estimates;
  // Whether there is a real time to judge items' ages by. A model that has learned without one goes on without.
  bool is_timely;
  uint32_t present;  // as the birth of an item that appears now

 private:
  Moment(const Model& model, const User& user, std::optional<double> now, Context context, Crowd::Glance glance)
      : model(model),
        user(user),
        now(now),
        context(context),
        estimates(std::move(glance.estimates)),
        is_timely(glance.has_clock || (now && !glance.has_events)),
        present(Ageing::birth_at(is_timely ? now.value_or(glance.present) : glance.present)) {}

  mutable std::optional<CoReading> co_reading_;
};

}  // namespace pyrec
