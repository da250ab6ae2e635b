#include "delivery/queue/head_rows.hpp"

namespace outboxd {

std::optional<Head> HeadRows::find(const std::string& group) const {
  const auto value = tables_.commit_then_read().get(key::head(destination_, group));
  return value ? std::optional(decode<Head>(*value)) : std::nullopt;
}

void HeadRows::scan(char table, Turn from, const Visit& visit) const {
  tables_.commit_then_read().scan(key::by_time(table, destination_, from.first, from.second),
                                  key::by_time(table, destination_, never, {}),
                                  [&](std::string_view key, std::string_view group) {
                                    const auto [destination, time, seq] = key::numbers_of(key);
                                    return visit({Instant(Duration(time)), Seq{seq}}, std::string(group));
                                  });
}

void HeadRows::file(const Head& head, const std::optional<Head>& before) {
  if (before) unlist(*before);
  put(head);
  tables_.journal({destination_, head});
}

void HeadRows::release(const Head& filed) {
  unlist(filed);
  tables_.write().erase(key::head(destination_, filed.group));
  tables_.journal({destination_, Released{filed.group}});
}

void HeadRows::put(const Head& head) {
  tables_.write().put(key::head(destination_, head.group), encode(head));
  tables_.write().put(key::by_time('t', destination_, head.due, head.seq), head.group);
  ++account_.change_tally().heads;
  if (!head.held_since) return;
  tables_.write().put(key::by_time('k', destination_, *head.held_since, head.seq), head.group);
  ++account_.change_tally().held;
}

void HeadRows::unlist(const Head& filed) {
  tables_.write().erase(key::by_time('t', destination_, filed.due, filed.seq));
  --account_.change_tally().heads;
  if (!filed.held_since) return;
  tables_.write().erase(key::by_time('k', destination_, *filed.held_since, filed.seq));
  --account_.change_tally().held;
}

}  // namespace outboxd
