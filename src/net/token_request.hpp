#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "net/http.hpp"

// OAuth2's client credentials grant (RFC 6749, 4.4), as a request out and a reply in. No I/O.
namespace outboxd {

struct OAuth2Client {
  std::string token_url;
  std::string id;
  std::string secret;
  /// Empty for the server's default.
  std::string scope;
  /// Further fields of the form, by name.
  std::vector<std::pair<std::string, std::string>> params;
};

/// Whether a name among `params` is taken to have a secret for its value.
bool is_secret_param(std::string_view name);

/// Where the client's id and secret travel. Every server should take the header, and some take only the form.
enum class ClientLogin { in_header, in_form };

/// `link` is the destination's, whose timeout, authorities, proxy and certificate also hold for the token server.
HttpRequest token_request(const OAuth2Client& client, ClientLogin login, Link link);

/// The forms of the client's secrets that a request holds, and that a server may echo.
std::vector<std::string> secrets_sent(const OAuth2Client& client);

struct TokenReply {
  /// Empty unless one was given. Fit for a header.
  std::string token;
  /// Unset where the server does not say. Zero for a token that is about to end.
  std::optional<Duration> lifetime;
  /// Why there is no token. It never blames an event.
  Outcome fault;
};

TokenReply read_token_reply(const HttpReply& reply);

}  // namespace outboxd
