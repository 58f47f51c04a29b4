#include "model/settings.h"

#include <algorithm>
#include <cstdio>

namespace pyrec {
namespace {

struct Setting {
  std::string_view name;
  float Settings::* field;
  float least, most;
  bool allows(double value) const { return value >= least * (least > 0 ? 0.999999 : 1) && value <= most; }
};

#define PYREC_ENTRY(name, value, least, most) {#name, &Settings::name, least, most},
constexpr Setting kSettings[] = {PYREC_SETTINGS(PYREC_ENTRY)};

const Setting* find(std::string_view name) {
  const Setting* found = std::ranges::find(kSettings, name, &Setting::name);
  return found == std::end(kSettings) ? nullptr : found;
}

const Setting& known(std::string_view name) {
  if (!find(name)) throw BadInput("unknown setting '" + std::string(name) + "'");
  return *find(name);
}

}  // namespace

std::vector<std::string> Settings::names() {
  std::vector<std::string> all;
  for (const Setting& setting : kSettings) all.emplace_back(setting.name);
  return all;
}

float Settings::get(std::string_view name) const { return this->*known(name).field; }

void Settings::set(std::string_view name, double value) {
  const Setting& setting = known(name);
  if (!setting.allows(value)) {
    char range[96];
    std::snprintf(range, sizeof range, " must be from %g to %g, not %g", setting.least, setting.most, value);
    throw BadInput(std::string(name) + range);
  }
  this->*setting.field = static_cast<float>(value);
}

void Settings::transfer(Archive& archive) {
  std::vector<std::string> stored = names();
  archive(stored);
  for (const std::string& name : stored) {
    const Setting* setting = find(name);
    float value = setting ? this->*setting->field : 0;
    archive(value);
    if (!setting || !archive.reading()) continue;
    archive.require(setting->allows(value), "a setting is out of range");
    this->*setting->field = value;
  }
}

}  // namespace pyrec
