#include "cli/client.hpp"

#include <curl/curl.h>
#include <fmt/core.h>
#include <sys/socket.h>

#include <array>
#include <cstdlib>
#include <exception>
#include <memory>

#include "base/files.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "net/ca_bundle.hpp"
#include "net/url.hpp"

namespace outboxd {
namespace {

constexpr long connect_seconds_max = 10;
constexpr long keepalive_seconds = 15;
constexpr std::size_t reply_bytes_max = 64 * mib;
/// A reply wraps records, which may be as deep as any JSON that we take.
constexpr int reply_levels_max = 2 * JsonText::depth_max;
constexpr const char* wrong_server_hint = "Check that --url (or OUTBOXD_URL) names an outboxd server.";

std::optional<std::string> setting(const Arguments& arguments, const std::string& flag, const char* variable) {
  if (arguments.has(flag)) return arguments.get(flag);
  const char* value = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe): nothing sets variables.
  return value != nullptr && *value != '\0' ? std::optional<std::string>(value) : std::nullopt;
}

std::optional<JsonText> json_of(const std::string& body) {
  try {
    return JsonText::parse(body, reply_levels_max);
  } catch (const Problem&) {
    return std::nullopt;
  }
}

Refusal refusal_of(int status, const std::string& body) {
  const JsonText reply = json_of(body).value_or(JsonText());
  const auto detail = reply.view().find("detail");
  if (!detail) return {status, fmt::format("The server answered {}: {}", status, quote(body)), wrong_server_hint, {}};
  const auto hint = reply.view().find("hint");
  std::string advice = hint ? printable(hint->string()) : "";
  if (status == 401) advice += (hint ? "\n" : "") + std::string("Give the token with --token or OUTBOXD_TOKEN.");
  return {status, printable(detail->string()), advice, reply};
}

/// One request in progress. No exception may pass through libcurl, so its callbacks keep theirs for later.
struct OpenRequest {
  const ClientRequest& request;
  CURL* easy;
  std::string reply;
  std::exception_ptr failure;
  bool connected = false;

  int status() const {
    long status = 0;
    curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status);
    return static_cast<int>(status);
  }

  bool attempt(const std::function<void()>& step) {
    try {
      step();
    } catch (...) {
      failure = std::current_exception();
    }
    return failure == nullptr;
  }

  void take(std::string_view piece) {
    if (request.download && status() / 100 == 2) {
      request.download(piece);
    } else if (reply.append(piece).size() > reply_bytes_max) {
      throw NoReply("The reply is larger than " + format_size(reply_bytes_max), wrong_server_hint);
    }
  }

  static std::size_t receive(char* bytes, std::size_t /*one*/, std::size_t size, void* self) {
    auto& open = *static_cast<OpenRequest*>(self);
    return open.attempt([&] { open.take({bytes, size}); }) ? size : 0;
  }

  static std::size_t supply(char* into, std::size_t /*one*/, std::size_t size, void* self) {
    auto& open = *static_cast<OpenRequest*>(self);
    const std::size_t count = std::fread(into, 1, size, open.request.upload);
    if (std::ferror(open.request.upload) == 0) return count;
    open.failure = std::make_exception_ptr(storage_problem("read the file", errno));
    return CURL_READFUNC_ABORT;
  }

  static int advance(void* self, curl_off_t /*to_get*/, curl_off_t /*got*/, curl_off_t /*to_send*/, curl_off_t sent) {
    auto& open = *static_cast<OpenRequest*>(self);
    return open.attempt([&] { open.request.progress(sent); }) ? 0 : 1;
  }

  static int note_connected(void* self, char* /*remote*/, char* /*local*/, int /*remote_port*/, int /*local_port*/) {
    static_cast<OpenRequest*>(self)->connected = true;
    return CURL_PREREQFUNC_OK;
  }
};

/// libcurl's own sockets would stay open in a program that we start.
curl_socket_t open_socket(void* /*unused*/, curlsocktype /*purpose*/, curl_sockaddr* address) {
  return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

void set_link(CURL* easy, const ClientSettings& settings, const std::string& target) {
  curl_easy_setopt(easy, CURLOPT_URL, (settings.url + target).c_str());
  curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
  curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, open_socket);
  curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, connect_seconds_max);
  curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
  curl_easy_setopt(easy, CURLOPT_TCP_KEEPIDLE, keepalive_seconds);
  curl_easy_setopt(easy, CURLOPT_TCP_KEEPINTVL, keepalive_seconds);
  curl_easy_setopt(easy, CURLOPT_CAINFO, (settings.ca_file.empty() ? system_ca_bundle() : settings.ca_file).c_str());
  curl_easy_setopt(easy, CURLOPT_CAPATH, nullptr);
  curl_easy_setopt(easy, CURLOPT_PROXY_CAINFO, system_ca_bundle().c_str());
  if (!settings.unix_socket.empty()) curl_easy_setopt(easy, CURLOPT_UNIX_SOCKET_PATH, settings.unix_socket.c_str());
  // libcurl obeys http_proxy even for loopback, which would hand the token to the proxy.
  if (!settings.unix_socket.empty() || is_loopback_host(Url::parse(settings.url).value().host)) {
    curl_easy_setopt(easy, CURLOPT_PROXY, "");
  }
}

void set_exchange(OpenRequest& open) {
  const ClientRequest& request = open.request;
  CURL* easy = open.easy;
  curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  if (request.upload != nullptr) {
    curl_easy_setopt(easy, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(easy, CURLOPT_INFILESIZE_LARGE, static_cast<curl_off_t>(request.upload_bytes.value_or(-1)));
    curl_easy_setopt(easy, CURLOPT_READFUNCTION, OpenRequest::supply);
    curl_easy_setopt(easy, CURLOPT_READDATA, &open);
  } else if (request.method != "GET") {
    curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
    curl_easy_setopt(easy, CURLOPT_POSTFIELDS, request.body.data());
  }
  curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, OpenRequest::receive);
  curl_easy_setopt(easy, CURLOPT_WRITEDATA, &open);
  curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, OpenRequest::note_connected);
  curl_easy_setopt(easy, CURLOPT_PREREQDATA, &open);
  curl_easy_setopt(easy, CURLOPT_NOPROGRESS, request.progress ? 0L : 1L);
  curl_easy_setopt(easy, CURLOPT_XFERINFOFUNCTION, OpenRequest::advance);
  curl_easy_setopt(easy, CURLOPT_XFERINFODATA, &open);
}

NoReply no_reply(const ClientSettings& settings, bool connected, CURLcode result, std::string_view message) {
  const std::string place = printable(settings.unix_socket.empty() ? settings.url : settings.unix_socket);
  const std::string cause = printable(message.empty() ? curl_easy_strerror(result) : message);
  if (connected) {
    return {fmt::format("The connection to {} broke: {}", place, cause),
            "The request may have taken effect. Check that the server runs, and whether it needs https://."};
  }
  const bool distrusted = result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE;
  return {fmt::format("Cannot reach {}: {}", place, cause),
          distrusted ? "Give the server's certificate, or its issuer's, with --ca-file."
                     : "Start the server with `outboxd serve`, or give its address with --url or OUTBOXD_URL."};
}

}  // namespace

ClientSettings ClientSettings::of(const Arguments& arguments) {
  ClientSettings settings;
  settings.url = setting(arguments, "--url", "OUTBOXD_URL").value_or(settings.url);
  settings.token = trim(setting(arguments, "--token", "OUTBOXD_TOKEN").value_or(""));
  settings.ca_file = setting(arguments, "--ca-file", "OUTBOXD_CA_FILE").value_or("");
  while (settings.url.ends_with('/')) settings.url.pop_back();
  const auto url = Url::parse(settings.url);
  // Messages name the URL, so it must hold no credentials.
  if (!url || (url->scheme != "http" && url->scheme != "https") ||
      settings.url.find_first_of("@?#") != std::string::npos) {
    throw UsageError("--url (or OUTBOXD_URL) must look like http://HOST:PORT or https://HOST:PORT");
  }
  // libcurl sends a line break in a header as it is.
  if (has_control_character(settings.token)) throw UsageError("--token (or OUTBOXD_TOKEN) holds a control character");
  return settings;
}

std::vector<Option> client_options(std::vector<Option> own) {
  own.push_back({"--url", "URL", "The server (OUTBOXD_URL, or http://127.0.0.1:8470)"});
  own.push_back({"--token", "TOKEN", "An API token (OUTBOXD_TOKEN)"});
  own.push_back({"--ca-file", "FILE", "Certificates to trust for https:// (OUTBOXD_CA_FILE)"});
  return own;
}

JsonText Client::send(const ClientRequest& request) const {
  std::array<char, CURL_ERROR_SIZE> message{};
  const std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(
      curl_slist_append(nullptr, ("Content-Type: " + request.content_type).c_str()), curl_slist_free_all);
  if (!settings_.token.empty()) curl_slist_append(headers.get(), ("Authorization: Bearer " + settings_.token).c_str());
  if (!request.if_match.empty()) curl_slist_append(headers.get(), ("If-Match: " + request.if_match).c_str());

  const std::unique_ptr<CURL, void (*)(CURL*)> easy(curl_easy_init(), curl_easy_cleanup);
  OpenRequest open{request, easy.get()};
  set_link(easy.get(), settings_, request.target);
  set_exchange(open);
  curl_easy_setopt(easy.get(), CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(easy.get(), CURLOPT_ERRORBUFFER, message.data());
  const CURLcode result = curl_easy_perform(easy.get());

  if (open.failure) std::rethrow_exception(open.failure);
  if (open.status() >= 300) throw refusal_of(open.status(), open.reply);
  if (result != CURLE_OK) throw no_reply(settings_, open.connected, result, message.data());
  for (const auto& [name, take] : {std::pair("ETag", request.etag), std::pair("Follow-After", request.follow_after)}) {
    curl_header* header = nullptr;
    if (take && curl_easy_header(easy.get(), name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK) take(header->value);
  }
  if (request.download) return {};
  auto reply = json_of(open.reply);
  if (!reply) throw Refusal(open.status(), "The reply is not JSON: " + quote(open.reply), wrong_server_hint, {});
  return std::move(*reply);
}

}  // namespace outboxd
