#include "model/query/time_spans.hpp"

#include <algorithm>

namespace outboxd {
namespace {

using Form = WrittenTime::Form;

/// A local time has its key by the clock on the wall, which is this far from the instant, or not at all.
std::pair<Duration, Duration> offsets_near(WallTime time, const Zone& zone) {
  const auto offset = [&](WallTime at) { return zone.civil(at).time_since_epoch() - at.time_since_epoch(); };
  return std::minmax({Duration(0), offset(time - 24h), offset(time), offset(time + 24h)});
}

/// How the keys of all strings start that begin with `text`.
KeyEdge edge_at(std::string_view text) {
  std::string key = key_of_string(text);
  key.pop_back();
  return {std::move(key)};
}

KeyEdge edge_at(WallTime time) { return edge_at(WrittenTime{Form::local, {time}}.sorting_text()); }

}  // namespace

std::vector<KeySpan> spans_of_times(std::optional<WallTime> from, std::optional<WallTime> until, const Zone& zone,
                                    bool descending) {
  const KeyEdge low = from ? edge_at(*from + offsets_near(*from, zone).first) : edge_at("0");
  const KeyEdge high = until ? edge_at(*until + offsets_near(*until, zone).second) : edge_at("9");
  std::vector spans{KeySpan::between(low, high, descending)};
  if (from) {
    // A date's key lies before the times of its day.
    const WallTime shown(zone.civil(*from).time_since_epoch());
    const KeyEdge date{key_of_string(WrittenTime{Form::date, {shown}}.sorting_text())};
    spans.push_back(KeySpan::between(date, date, descending));
  }
  return spans;
}

}  // namespace outboxd
