#pragma once

// For `net` alone: it brings libcurl with it.
#include <curl/curl.h>

#include <array>
#include <functional>
#include <optional>
#include <string>

#include "base/time.hpp"
#include "net/easy_handle.hpp"
#include "net/egress.hpp"
#include "net/link.hpp"
#include "net/tls_watch.hpp"

namespace outboxd {

/// One libcurl transfer of some protocol. Every call comes from the event loop.
class Transfer {
 public:
  explicit Transfer(Link link) : link_(std::move(link)) {}
  Transfer(const Transfer&) = delete;
  virtual ~Transfer() = default;

  const Link& link() const { return link_; }

  /// Sets every option that the handle lacks. False if the egress policy, or a client certificate that cannot be read,
  /// rules the transfer out.
  bool prepare(EasyHandle& handle, const EgressPolicy& policy);
  /// Whether the next transfer of this link may have the handle as it is left: its `configure` replaces all that this
  /// one's has set.
  virtual bool may_pass_handle_on() const { return false; }

  /// The transfer has ended, one way or another.
  virtual void finish(CURL* easy, CURLcode result) = 0;

  /// Called after `finish`. A transfer that used libcurl only to connect returns true, and keeps its handle and
  /// connection until it is cancelled or calls `release`.
  virtual bool carry_on(const std::function<void()>& /*release*/) { return false; }

 protected:
  /// Sets what every transfer of the protocol needs alike. A handle that was passed on has it already.
  virtual void set_up(CURL* /*easy*/) {}
  /// Sets what this transfer needs. One of the two sets `CURLOPT_PROTOCOLS_STR`.
  virtual void configure(CURL* easy) = 0;

  /// Why it ended early. `result` is not `CURLE_OK`.
  LinkFailure failure_of(CURLcode result) const;
  /// Whether libcurl's last error came from TLS itself, as an alert or a damaged record does.
  bool has_tls_fault() const;
  /// Whether we refused it ourselves.
  bool is_ruled_out() const { return refusal_.has_value(); }

 private:
  void set_identity(const ClientIdentity& identity);
  static curl_socket_t open_socket(void* self, curlsocktype purpose, curl_sockaddr* address);
  static int note_connected(void* self, char* remote, char* local, int remote_port, int local_port);

  Link link_;
  CURL* handle_ = nullptr;
  const EgressPolicy* policy_ = nullptr;
  std::optional<std::string> refusal_;
  bool opened_ = false;
  bool connected_ = false;
  TlsWatch tls_;
  std::array<char, CURL_ERROR_SIZE> message_{};
};

}  // namespace outboxd
