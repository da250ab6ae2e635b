#include "schedule/rule.hpp"

#include <fmt/core.h>

#include "base/log.hpp"
#include "model/limits.hpp"
#include "schedule/reports/report.hpp"

namespace outboxd {

ScheduleRule ScheduleRule::read(Fields& fields, JsonView data) {
  ScheduleRule rule{fields.string("repeat"), fields.string("tz")};
  if (const auto report = fields.object("report")) rule.report = report->text();
  if (rule.tz && rule.empty()) throw fields.invalid("tz", "needs repeat or report");
  if (rule.tz && !Zone::named(*rule.tz)) throw fields.invalid("tz", why_no_zone(*rule.tz));
  try {
    if (rule.repeat) rule.times();
  } catch (const Problem& problem) {
    throw fields.invalid("repeat", problem.what());
  }
  if (rule.report) const Report checked(rule, data);
  return rule;
}

Zone ScheduleRule::zone() const {
  if (!tz) return box_zone();
  if (auto named = Zone::named(*tz)) return std::move(*named);
  log::error("A scheduled event goes by {}, since its tz {}", box_zone().name(), why_no_zone(*tz));
  return box_zone();
}

std::string checked_key(const Fields& fields, std::string key) try {
  check_record_id(key);
  return key;
} catch (const Problem&) {
  throw fields.invalid("key", fmt::format(R"(must be 1 to {} bytes with no control characters, and not "." or "..")",
                                          limits::id_bytes_max));
}

}  // namespace outboxd
