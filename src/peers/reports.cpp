#include "peers/reports.hpp"

#include <algorithm>

#include "base/expect.hpp"
#include "base/log.hpp"
#include "collections/boxes_behind.hpp"
#include "delivery/lane/configured_sink.hpp"
#include "delivery/view.hpp"
#include "monitoring/alerts.hpp"
#include "peers/report.hpp"
#include "peers/run.hpp"
#include "sinks/link_fields.hpp"
#include "sinks/outboxd/sink.hpp"
#include "sources/sources.hpp"
#include "store/box_marks.hpp"

namespace outboxd {
namespace {

constexpr Duration step_interval = 1s;
constexpr Duration retry_interval = 15s;

Duration interval_in(const up::Answer& answer, Duration otherwise) {
  const Duration asked(answer.body.view()["report_in_ms"].integer().value_or(0));
  return asked > 0ms ? std::min(asked, up::report_interval_max) : otherwise;
}

bool may_pass_soon(const up::Answer& answer) {
  return !answer.is_ok() && (answer.outcome.status / 100 != 4 || answer.is_refusal(code::peer_conflict));
}

}  // namespace

Reports::Reports(Store& store, const DeliveryView& deliveries, Alerts& alerts, const Kinds& kinds, Followed followed)
    : store_(store), deliveries_(deliveries), alerts_(alerts), followed_(std::move(followed)) {
  for (const auto& kind : kinds) {
    if (!kind_) kind_ = std::dynamic_pointer_cast<const OutboxdKind>(kind);
  }
  expect(kind_ != nullptr, "the kinds include outboxd");
}

Reports::~Reports() {
  stop();
  kind_->self().end_run();
}

void Reports::start() {
  try {
    begin_run_if_wanted();
  } catch (const Problem&) {
    // A full disk must not stop the start. The step tries again, and logs it.
  }
  worker_.emplace("peer-report", kind_->self().bell(), [this] { return run_once(); });
}

std::map<std::string, up::Uplink> Reports::uplinks() const {
  std::map<std::string, up::Uplink> found;
  for (const LaneState& lane : deliveries_.mirror_lanes()) {
    const auto* sink = dynamic_cast<const up::UpSink*>(lane.target->sink.get());
    if (sink != nullptr && lane.paused.empty()) found.emplace(lane.name(), sink->uplink());
  }
  for (const auto& [name, address] : followed_()) {
    const bool is_told_already = std::ranges::any_of(found, [&wanted = address](const auto& each) {
      return each.second.address().link.url == wanted.link.url && each.second.address().token == wanted.token;
    });
    // Without a token it would have no name there.
    if (!is_told_already && address.token) found.emplace("source:" + name, kind_->uplink_to(address));
  }
  return found;
}

void Reports::begin_run_if_wanted() {
  up::Self& self = kind_->self();
  if (!self.is_wanted() || self.caller()) return;
  self.begin_run(begin_run(store_), [&store = store_](const std::string& collection) {
    auto boxes = boxes_behind(*store.readers().for_worker(), collection);
    boxes.push_back(box_mark(store));
    return boxes;
  });
}

Duration Reports::run_once() {
  const auto wanted = uplinks();
  begin_run_if_wanted();
  std::erase_if(addressees_, [&](const auto& each) {
    return !wanted.contains(each.first) || wanted.at(each.first).address() != each.second.address;
  });
  std::vector<Alert> conflicts;
  for (const auto& [about, uplink] : wanted) {
    Addressee& addressee = addressees_[about];
    if (!addressee.heard) addressee = {uplink.address(), std::make_shared<SharedValue<Heard>>(Heard())};
    if (addressee.heard->get().next_at <= store_.clock().now()) report(about, uplink, addressee.heard);
    if (const Heard heard = addressee.heard->get(); heard.is_conflict) {
      conflicts.push_back({"peer_conflict", about, heard.error});
    }
  }
  alerts_.set_conditions("reports", std::move(conflicts));
  return step_interval;
}

void Reports::report(const std::string& about, const up::Uplink& uplink,
                     const std::shared_ptr<SharedValue<Heard>>& heard) {
  const Status status = read_status(store_, deliveries_);
  const JsonText report = make_report(store_.source(), status, alerts_.evaluate(status));
  const Heard before = heard->get();
  heard->set({never, before.interval, before.error, before.is_conflict});
  const RunningClock& clock = store_.clock();
  uplink.ask(
      "/v1/peers", [&](JsonWriter& out) { out.field("report", report); },
      [about, heard, clock, before](const up::Answer& answer) {
        // The lane or the source tells of a head office that is out of reach.
        const bool is_refused = answer.outcome.status / 100 == 4 && answer.body.view()["code"].is(JsonType::string);
        if (is_refused && before.error.empty())
          log::warn("{}: the report was refused: {}", about, answer.outcome.error);
        const Duration interval = interval_in(answer, before.interval);
        const Duration wait = may_pass_soon(answer) ? std::min(interval, retry_interval) : interval;
        heard->set({clock.now() + wait, interval, is_refused ? answer.outcome.error : "",
                    answer.is_refusal(code::peer_conflict)});
      });
}

std::map<std::string, up::Address> followed_boxes(const Sources& sources) {
  std::map<std::string, up::Address> boxes;
  for (const SourceSetup& setup : sources.list()) {
    if (setup.source.kind_name() != "outboxd" || !setup.paused.empty()) continue;
    const JsonView settings = setup.source.fields.view();
    Fields fields(settings);
    boxes[setup.source.name] = {link_of(settings, fields.duration("timeout").value()), fields.string("token")};
  }
  return boxes;
}

}  // namespace outboxd
