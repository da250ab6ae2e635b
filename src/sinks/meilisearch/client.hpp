#pragma once

#include "net/http.hpp"
#include "sinks/meilisearch/settings.hpp"

namespace outboxd::meilisearch {

struct Call {
  std::string method = "GET";
  std::string path;
  std::string body;
};

struct Answer {
  /// What the status or the broken link means for the documents that the call carried. `delivered` only says that
  /// the call was answered with 2xx and JSON.
  Outcome outcome;
  /// Null unless the reply is JSON.
  JsonText body;
  /// The reply was cut off at our limit.
  bool is_too_long = false;

  bool ok() const { return outcome.verdict == Verdict::delivered; }
  JsonView operator[](std::string_view key) const { return body.view()[key]; }
  /// Statuses are shared by many errors, and a proxy's 404 has no code at all.
  bool is_error(std::string_view code) const { return !ok() && (*this)["code"].string() == code; }
  /// The outcome of a call that carried no documents, so that none can be to blame.
  Outcome blameless() const;
};

/// Speaks to one server. Callable from any thread.
class Client {
 public:
  Client(const Settings& settings, Link link, Network& network);

  /// `done` runs on the event loop, unless the call is cancelled first.
  Network::Cancel start(Call call, std::function<void(const Answer&)> done) const;

  /// Blocks. Gives nothing for an index or a document that is not there, and throws a `Problem` for any other fault.
  std::optional<JsonText> fetch(std::string path, Duration timeout_max = Duration::max()) const;

  EventLoop& loop() const { return network_.loop(); }

 private:
  HttpRequest request_of(Call call) const;

  Network& network_;
  /// What every request starts from.
  HttpRequest blank_;
};

}  // namespace outboxd::meilisearch
