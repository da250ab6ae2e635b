#include "net/blocking_http.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <exception>

#include "base/expect.hpp"
#include "base/text.hpp"
#include "model/limits.hpp"
#include "net/http_transfer.hpp"

namespace outboxd {
namespace {

constexpr int poll_millis = 100;
/// Less than this for the whole timeout is a dead link.
constexpr long bytes_a_second_min = 16;

/// What waits in the kernel counts as sent, so a full buffer on a slow link would look like a server that is silent.
int keep_little_unsent(void* /*unused*/, curl_socket_t socket, curlsocktype /*purpose*/) {
  constexpr int bytes = 16384;
  setsockopt(socket, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &bytes, sizeof bytes);
  return CURL_SOCKOPT_OK;
}

class BlockingTransfer final : public HttpTransfer {
 public:
  explicit BlockingTransfer(const BlockingRequest& request) : HttpTransfer(request.link), request_(request) {}

  void finish(CURL* /*easy*/, CURLcode result) override {
    if (thrown_) std::rethrow_exception(thrown_);
    if (const auto date = reply.headers.find("date"); date != reply.headers.end()) {
      const auto time = curl_getdate(date->second.c_str(), nullptr);
      if (time > 0) reply.date = WallTime(std::chrono::seconds(time));
    }
    if (result == CURLE_OK) return;
    reply.failure = failure_of(result).message;
    reply.is_refused = is_ruled_out() || result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE;
  }

  BlockingReply reply;

 private:
  void configure(CURL* easy) override {
    const auto patience = static_cast<long>(request_.link.timeout / 1s);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, 0L);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, patience);
    curl_easy_setopt(easy, CURLOPT_LOW_SPEED_TIME, patience);
    curl_easy_setopt(easy, CURLOPT_LOW_SPEED_LIMIT, bytes_a_second_min);
    curl_easy_setopt(easy, CURLOPT_SOCKOPTFUNCTION, keep_little_unsent);
    // A handshake costs more bytes than a small object does.
    curl_easy_setopt(easy, CURLOPT_MAXLIFETIME_CONN, static_cast<long>(10min / 1s));
    lines_ = request_.headers;
    lines_.emplace_back("Accept:");
    set_request(easy, request_.method, lines_,
                request_.method == "PUT" || request_.method == "POST" ? std::optional<std::string_view>(request_.body)
                                                                      : std::nullopt);
  }

  void take_header(std::string_view line) override {
    if (has_head_ended() && status() >= 200) reply.status = status();
    if (const auto colon = line.find(':'); colon != std::string_view::npos) {
      reply.headers[to_lower(trim(line.substr(0, colon)))] = trim(line.substr(colon + 1));
    }
  }

  std::size_t take_body(std::string_view bytes) override {
    if (reply.status / 100 != 2 || !request_.on_body) {
      const std::string_view taken = bytes.substr(0, limits::reply_bytes_max - reply.body.size());
      reply.body += taken;
      return taken.size();
    }
    try {
      request_.on_body(reply, bytes);
      return bytes.size();
    } catch (...) {
      thrown_ = std::current_exception();
      return CURL_WRITEFUNC_ERROR;
    }
  }

  const BlockingRequest& request_;
  std::vector<std::string> lines_;
  std::exception_ptr thrown_;
};

}  // namespace

BlockingHttp::BlockingHttp() {
  expect(curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK, "libcurl starts");
  multi_ = curl_multi_init();
}

BlockingHttp::~BlockingHttp() {
  curl_multi_cleanup(multi_);
  curl_global_cleanup();
}

std::optional<BlockingReply> BlockingHttp::send(const BlockingRequest& request, const EgressPolicy& policy,
                                                const std::function<bool()>& stop) {
  BlockingTransfer transfer(request);
  EasyHandle handle;
  const auto remove = [this](CURL* easy) { curl_multi_remove_handle(multi_, easy); };
  const std::unique_ptr<CURL, decltype(remove)> easy(handle.get(), remove);
  CURLcode result = CURLE_COULDNT_CONNECT;
  if (transfer.prepare(handle, policy)) {
    curl_multi_add_handle(multi_, easy.get());
    for (int count = 0; true; curl_multi_poll(multi_, nullptr, 0, poll_millis, nullptr)) {
      if (stop()) return std::nullopt;
      if (curl_multi_perform(multi_, &count) != CURLM_OK) throw std::bad_alloc();
      if (const CURLMsg* message = curl_multi_info_read(multi_, &count)) {
        result = message->data.result;
        break;
      }
    }
  }
  transfer.finish(easy.get(), result);
  return std::move(transfer.reply);
}

}  // namespace outboxd
