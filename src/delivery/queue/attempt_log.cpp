#include "delivery/queue/attempt_log.hpp"

#include <algorithm>

#include "model/erased.hpp"

namespace outboxd {
namespace {

constexpr int first_tries_kept = 100;
constexpr int latest_tries_kept = 20;
constexpr int read_at_once = 4000;

}  // namespace

void AttemptLog::record(Seq entry, DestinationId destination, int number, const Attempt& attempt) {
  tables_.keys().put(key::attempt(entry, destination, number), encode(attempt));
  if (const int ousted = number - latest_tries_kept; ousted >= first_tries_kept) {
    tables_.keys().erase(key::attempt(entry, destination, ousted));
    tables_.keys().erase(key::reply(destination, {entry, ousted}));
  }
}

std::vector<Attempt> AttemptLog::list(Seq entry, DestinationId destination) const {
  std::vector<Attempt> attempts;
  std::int64_t expected = 0;
  tables_.commit_then_read().scan(key::attempt(entry, destination, 0), key::attempt(entry, key::after(destination), 0),
                                  [&](std::string_view key, std::string_view value) {
                                    const std::int64_t number = key::numbers_of(key)[2];
                                    attempts.push_back(decode<Attempt>(value));
                                    attempts.back().left_out_before = number - expected;
                                    expected = number + 1;
                                    return true;
                                  });
  for (Attempt& attempt : attempts) {
    auto reply = attempt.reply ? find_reply(destination, *attempt.reply) : std::nullopt;
    if (!reply) continue;
    if (!reply->error.empty()) attempt.error = std::move(reply->error);
    attempt.excerpt = std::move(reply->excerpt);
  }
  return attempts;
}

void AttemptLog::forget(const std::vector<Seq>& entries) {
  if (entries.empty()) return;
  KeyStore& keys = tables_.commit_then_read();
  const auto erase_if_listed = [&](std::string_view key, std::string_view /*value*/) {
    if (std::ranges::binary_search(entries, Seq{key::numbers_of(key)[0]})) keys.erase(key);
    return true;
  };
  const Seq below = next(entries.back());
  keys.scan(key::attempt(entries.front(), {}, 0), key::attempt(below, {}, 0), erase_if_listed);
  keys.scan(key::reply({}, {entries.front()}), key::reply({}, {below}), erase_if_listed);
}

void AttemptLog::keep_reply(DestinationId destination, ReplyId id, const KeptReply& reply) {
  tables_.keys().put(key::reply(destination, id), encode(reply));
}

std::optional<KeptReply> AttemptLog::find_reply(DestinationId destination, ReplyId id) const {
  const auto value = tables_.commit_then_read().get(key::reply(destination, id));
  return value ? std::optional(decode<KeptReply>(*value)) : std::nullopt;
}

Seq AttemptLog::erase_replies(Seq from, const std::set<SubjectMark>& subjects) {
  KeyStore& keys = tables_.commit_then_read();
  int read = 0;
  Seq reached = seq_max;
  keys.scan(key::reply({}, {from}), key::reply({}, {seq_max}), [&](std::string_view key, std::string_view value) {
    const Seq entry{key::numbers_of(key)[0]};
    if (std::exchange(from, entry) != entry && read >= read_at_once) {
      reached = entry;
      return false;
    }
    ++read;
    const auto reply = decode<KeptReply>(value);
    if (std::ranges::any_of(reply.subjects, [&](SubjectMark mark) { return subjects.contains(mark); })) {
      tables_.write().put(key, encode(KeptReply{.error = std::string(reply.error.empty() ? "" : erased_error)}));
    }
    return true;
  });
  return reached;
}

}  // namespace outboxd
