#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "model/notes.hpp"
#include "net/http.hpp"
#include "sinks/outboxd/self.hpp"

namespace outboxd::up {

/// As `send_http`.
using Carry = std::function<Network::Cancel(HttpRequest, std::function<void(HttpReply)>)>;

struct Address {
  Link link;
  std::optional<std::string> token;

  bool operator==(const Address&) const = default;
};

struct Answer {
  /// For the whole request. Its error never quotes a record.
  Outcome outcome;
  /// Null unless a box has answered, with what was asked or with a problem.
  JsonText body;

  bool is_ok() const { return outcome.verdict == Verdict::delivered; }
  bool is_refusal(Code why) const { return !is_ok() && body.view()["code"].string() == why.name; }
};

/// The way to one head office, under one token. Callable from any thread.
class Uplink {
 public:
  /// Adds the request's own members.
  using Members = std::function<void(JsonWriter&)>;

  /// With `notes`, each answer is held against the one before, and any sign of a loss there sets `suspect_note`.
  Uplink(Address address, Carry carry, std::shared_ptr<Self> self, std::shared_ptr<Notes> notes);

  /// Does not block. `done` may run on any thread, also from inside, and after the uplink is gone.
  Network::Cancel ask(std::string_view path, const Members& members, std::function<void(Answer)> done) const;

  const Address& address() const { return address_; }

 private:
  Address address_;
  Carry carry_;
  std::shared_ptr<Self> self_;
  std::shared_ptr<Notes> notes_;
};

}  // namespace outboxd::up
