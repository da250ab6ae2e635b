#include "delivery/queue/attempt_log.hpp"

#include <algorithm>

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
  }
}

std::vector<Attempt> AttemptLog::list(Seq entry, DestinationId destination) const {
  std::vector<Attempt> attempts;
  std::int64_t expected = 0;
  tables_.commit_then_read().scan(key::attempt(entry, destination, 0), key::attempt(entry, key::after(destination), 0),
                                  [&](std::string_view key, std::string_view value) {
                                    const std::int64_t number = key::number_from_end(key, 0);
                                    attempts.push_back(decode<Attempt>(value));
                                    attempts.back().left_out_before = number - expected;
                                    expected = number + 1;
                                    return true;
                                  });
  return attempts;
}

Seq AttemptLog::revise(Seq from, Seq below, const Revise& visit) {
  KeyStore& keys = tables_.commit_then_read();
  int read = 0;
  Seq reached = below;
  keys.scan(key::attempt(from, {}, 0), key::attempt(below, {}, 0), [&](std::string_view key, std::string_view value) {
    const Seq entry{key::number_from_end(key, 2)};
    if (std::exchange(from, entry) != entry && read >= read_at_once) {
      reached = entry;
      return false;
    }
    ++read;
    Attempt attempt = decode<Attempt>(value);
    if (visit(DestinationId{key::number_from_end(key, 1)}, attempt)) keys.put(key, encode(attempt));
    return true;
  });
  return reached;
}

std::vector<Seq> AttemptLog::entries_between(Seq from, Seq below) const {
  std::vector<Seq> entries;
  int read = 0;
  tables_.commit_then_read().scan(key::attempt(from, {}, 0), key::attempt(below, {}, 0),
                                  [&](std::string_view key, std::string_view /*value*/) {
                                    const Seq entry{key::number_from_end(key, 2)};
                                    if (entries.empty() || entries.back() != entry) entries.push_back(entry);
                                    return ++read < read_at_once;
                                  });
  return entries;
}

void AttemptLog::forget(const std::vector<Seq>& entries) {
  if (entries.empty()) return;
  KeyStore& keys = tables_.commit_then_read();
  keys.scan(key::attempt(entries.front(), {}, 0), key::attempt(next(entries.back()), {}, 0),
            [&](std::string_view key, std::string_view /*value*/) {
              if (std::ranges::binary_search(entries, Seq{key::number_from_end(key, 2)})) keys.erase(key);
              return true;
            });
}

}  // namespace outboxd
