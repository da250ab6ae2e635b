#pragma once

#include <cstdint>
#include <cstdio>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/problem.hpp"
#include "cli/command.hpp"
#include "json/view.hpp"

namespace outboxd {

/// The server could not be reached, or the connection broke before its reply was whole.
class NoReply : public Problem {
 public:
  NoReply(const std::string& detail, std::string hint) : Problem({503, "no_reply"}, detail, std::move(hint)) {}
};

/// The server answered with an error. `code.status` is the reply's; message and hint are safe to print.
class Refusal : public Problem {
 public:
  Refusal(int status, const std::string& detail, std::string hint, JsonText reply)
      : Problem({status, "refusal"}, detail, std::move(hint)), reply(std::move(reply)) {}

  /// The problem as the server wrote it, or null where the reply was something else.
  JsonText reply;
};

struct ClientSettings {
  std::string url = "http://127.0.0.1:8470";
  /// Each is empty for none.
  std::string token;
  std::string ca_file;
  /// Connects here instead of to the URL's host.
  std::string unix_socket;

  /// From the flags of `client_options`, else from their `OUTBOXD_*` variables. Throws a `UsageError` for a bad one.
  static ClientSettings of(const Arguments& arguments);
};

/// `own`, followed by `--url`, `--token` and `--ca-file`.
std::vector<Option> client_options(std::vector<Option> own = {});

struct ClientRequest {
  std::string method = "GET";
  /// The path and query, already percent-encoded.
  std::string target;
  std::string body;
  /// Sent instead of `body`, from where it stands to its end.
  std::FILE* upload = nullptr;
  std::optional<std::int64_t> upload_bytes;
  std::string content_type = "application/json";
  /// Sent as `If-Match`, unless empty.
  std::string if_match;
  /// Takes a successful reply's `ETag`, if it has one.
  std::function<void(std::string_view)> etag;
  /// The same for `Follow-After`.
  std::function<void(std::string_view)> follow_after;
  /// Takes a successful reply's body in pieces, as it comes. What it throws ends the request, and is thrown on.
  std::function<void(std::string_view)> download;
  /// Told how many bytes have been sent, at least once a second.
  std::function<void(std::int64_t)> progress;
};

/// A command's blocking link to a running server. Each request throws `NoReply` or `Refusal` unless it succeeds.
class Client {
 public:
  explicit Client(ClientSettings settings) : settings_(std::move(settings)) {}
  explicit Client(const Arguments& arguments) : Client(ClientSettings::of(arguments)) {}

  /// Returns the reply's JSON, or null where `download` took it.
  JsonText send(const ClientRequest& request) const;

  JsonText get(const std::string& target) const { return send({.target = target}); }
  JsonText call(const std::string& method, const std::string& target, const std::string& body = {}) const {
    return send({.method = method, .target = target, .body = body});
  }

 private:
  ClientSettings settings_;
};

}  // namespace outboxd
