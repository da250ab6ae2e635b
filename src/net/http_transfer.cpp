#include "net/http_transfer.hpp"

#include "model/limits.hpp"

namespace outboxd {

void HttpTransfer::set_up(CURL* easy) {
  curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, CURL_HTTP_VERSION_1_1);
  curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
  curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
}

void HttpTransfer::set_request(CURL* easy, const std::string& method, std::span<const std::string> headers,
                               std::optional<std::string_view> body) {
  easy_ = easy;
  has_body_ = body && !body->empty();
  // libcurl resends this by itself if a pooled connection closes without a reply: a repeat, as any retry may be.
  curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(has_body_ ? body->size() : 0));
  curl_easy_setopt(easy, CURLOPT_POSTFIELDS, has_body_ ? body->data() : "");
  if (!body) curl_easy_setopt(easy, CURLOPT_HTTPGET, 1L);
  const std::string_view implied = body ? "POST" : "GET";
  curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, method == implied ? nullptr : method.c_str());

  headers_.reserve(headers.size() + 1);
  // Waiting for "100 Continue" costs a second with receivers that never send it.
  headers_.push_back({const_cast<char*>("Expect:"), nullptr});
  for (const std::string& line : headers) {
    curl_slist& last = headers_.back();
    last.next = &headers_.emplace_back(curl_slist{const_cast<char*>(line.c_str()), nullptr});
  }
  curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers_.data());
  curl_easy_setopt(easy, CURLOPT_HEADERDATA, this);
  curl_easy_setopt(easy, CURLOPT_WRITEDATA, this);
}

int HttpTransfer::status() const {
  long status = 0;
  if (easy_ != nullptr) curl_easy_getinfo(easy_, CURLINFO_RESPONSE_CODE, &status);
  return static_cast<int>(status);
}

std::size_t HttpTransfer::on_header(char* bytes, std::size_t /*one*/, std::size_t count, void* self) {
  auto& transfer = *static_cast<HttpTransfer*>(self);
  const std::string_view line(bytes, count);
  transfer.has_head_ended_ = line == "\r\n" || line == "\n";
  // A server that refuses a request may not have read its body, and would take that for the start of the next.
  if (transfer.has_head_ended_ && transfer.has_body_ && transfer.status() >= 300) {
    curl_easy_setopt(transfer.easy_, CURLOPT_FORBID_REUSE, 1L);
  }
  transfer.take_header(line);
  transfer.head_bytes_ += count;
  return transfer.head_bytes_ <= limits::reply_bytes_max ? count : 0;
}

std::size_t HttpTransfer::on_body(char* bytes, std::size_t /*one*/, std::size_t count, void* self) {
  return static_cast<HttpTransfer*>(self)->take_body({bytes, count});
}

}  // namespace outboxd
