#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "net/transfer.hpp"

namespace outboxd {

/// What every HTTP transfer does alike: sending the request, and bounding the reply's head.
class HttpTransfer : public Transfer {
 public:
  using Transfer::Transfer;

 protected:
  /// For `configure`. The headers and the body must outlive the transfer.
  void set_request(CURL* easy, const std::string& method, std::span<const std::string> headers,
                   std::optional<std::string_view> body);

  /// That of the latest head, or 0.
  int status() const;
  bool has_head_ended() const { return has_head_ended_; }

  /// Each line of the reply's head, as it came.
  virtual void take_header(std::string_view /*line*/) {}
  /// Returns how much it took. Less than all ends the transfer.
  virtual std::size_t take_body(std::string_view bytes) = 0;

 private:
  void set_up(CURL* easy) final;
  static std::size_t on_header(char* bytes, std::size_t one, std::size_t count, void* self);
  static std::size_t on_body(char* bytes, std::size_t one, std::size_t count, void* self);

  CURL* easy_ = nullptr;
  /// Each links to the next, and points into the caller's text, which `curl_slist_append` would copy.
  std::vector<curl_slist> headers_;
  bool has_body_ = false;
  std::size_t head_bytes_ = 0;
  bool has_head_ended_ = false;
};

}  // namespace outboxd
