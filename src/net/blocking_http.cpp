#include "net/blocking_http.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <exception>

#include "base/expect.hpp"
#include "base/text.hpp"
#include "domain/limits.hpp"
#include "net/transfer.hpp"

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

class BlockingTransfer final : public Transfer {
 public:
  explicit BlockingTransfer(const BlockingRequest& request) : Transfer(request.link), request_(request) {}
  ~BlockingTransfer() override { curl_slist_free_all(headers_); }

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
    easy_ = easy;
    const auto patience = static_cast<long>(request_.link.timeout / 1s);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, 0L);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, patience);
    curl_easy_setopt(easy, CURLOPT_LOW_SPEED_TIME, patience);
    curl_easy_setopt(easy, CURLOPT_LOW_SPEED_LIMIT, bytes_a_second_min);
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    curl_easy_setopt(easy, CURLOPT_SOCKOPTFUNCTION, keep_little_unsent);
    // A handshake costs more bytes than a small object does.
    curl_easy_setopt(easy, CURLOPT_MAXLIFETIME_CONN, static_cast<long>(10min / 1s));
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request_.method.c_str());
    if (request_.method == "PUT") {
      curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
      curl_easy_setopt(easy, CURLOPT_POSTFIELDS, request_.body.empty() ? "" : request_.body.data());
    }
    headers_ = curl_slist_append(curl_slist_append(nullptr, "Expect:"), "Accept:");
    for (const std::string& line : request_.headers) headers_ = curl_slist_append(headers_, line.c_str());
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers_);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, this);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, this);
  }

  void end_headers() {
    long status = 0;
    curl_easy_getinfo(easy_, CURLINFO_RESPONSE_CODE, &status);
    if (status >= 200) reply.status = static_cast<int>(status);
    // A server that refuses a request may not have read its body, and would take that for the start of the next.
    if (status >= 300 && !request_.body.empty()) curl_easy_setopt(easy_, CURLOPT_FORBID_REUSE, 1L);
  }

  static std::size_t on_header(char* bytes, std::size_t /*one*/, std::size_t count, void* self) {
    auto& transfer = *static_cast<BlockingTransfer*>(self);
    const auto line = trim({bytes, count});
    if (line.empty()) transfer.end_headers();
    if (const auto colon = line.find(':'); colon != std::string_view::npos) {
      transfer.reply.headers[to_lower(line.substr(0, colon))] = trim(line.substr(colon + 1));
    }
    transfer.header_bytes_ += count;
    return transfer.header_bytes_ <= limits::reply_bytes_max ? count : 0;
  }

  static std::size_t on_body(char* bytes, std::size_t /*one*/, std::size_t count, void* self) {
    auto& transfer = *static_cast<BlockingTransfer*>(self);
    if (transfer.reply.status / 100 != 2 || !transfer.request_.on_body) {
      const std::size_t taken = std::min(count, limits::reply_bytes_max - transfer.reply.body.size());
      transfer.reply.body.append(bytes, taken);
      return taken;
    }
    try {
      transfer.request_.on_body(transfer.reply, {bytes, count});
      return count;
    } catch (...) {
      transfer.thrown_ = std::current_exception();
      return CURL_WRITEFUNC_ERROR;
    }
  }

  const BlockingRequest& request_;
  CURL* easy_ = nullptr;
  curl_slist* headers_ = nullptr;
  std::size_t header_bytes_ = 0;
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
  const auto end = [this](CURL* easy) {
    curl_multi_remove_handle(multi_, easy);
    curl_easy_cleanup(easy);
  };
  const std::unique_ptr<CURL, decltype(end)> easy(curl_easy_init(), end);
  CURLcode result = CURLE_COULDNT_CONNECT;
  if (transfer.prepare(easy.get(), policy)) {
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
