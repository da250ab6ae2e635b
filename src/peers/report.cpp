#include "peers/report.hpp"

#include "base/text.hpp"
#include "json/writer.hpp"
#include "monitoring/overall.hpp"
#include "version.h"

namespace outboxd {
namespace {

constexpr std::size_t alerts_max = 20;
constexpr std::size_t text_bytes_max = 256;

void copy_text(JsonWriter& out, Fields& fields, std::string_view name) {
  const auto text = fields.string(name);
  out.field(name, text ? std::optional(printable(clip(*text, text_bytes_max))) : std::nullopt);
}

}  // namespace

JsonText make_report(const std::string& box, const Status& status, const std::vector<Alert>& alerts) {
  std::int64_t backlog = status.unfanned;
  for (const LaneStatus& lane : status.lanes) backlog += lane.tally.pending;
  const Overall overall = judge(status, alerts);
  JsonWriter out;
  out.begin_object().field("box", box).field("version", OUTBOXD_VERSION).field("state", name_of(overall.state));
  out.field("summary", overall.summary).field("backlog", backlog).key("alerts").begin_array();
  for (const Alert& alert : alerts) out.value(alert.to_json());
  return checked_report(Fields(out.end_array().end_object().take_json().view()));
}

JsonText checked_report(Fields fields) {
  JsonWriter out;
  out.begin_object();
  for (const char* name : {"box", "version", "summary"}) copy_text(out, fields, name);
  // A later release may know more states.
  const auto state = fields.string("state");
  out.field("state", !state || state == "ok" || state == "critical" ? state : "warning");
  out.field("backlog", fields.integer("backlog", 0, number(seq_max))).key("alerts").begin_array();
  std::size_t count = 0;
  for (const JsonView each : fields.any("alerts").value_or(JsonView::trusted("[]")).elements()) {
    if (++count > alerts_max) break;
    Fields alert(each, "report.alerts");
    out.begin_object();
    for (const char* name : {"name", "destination", "detail"}) copy_text(out, alert, name);
    out.end_object();
  }
  return out.end_array().end_object().take_json();
}

}  // namespace outboxd
