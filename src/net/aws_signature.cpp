// libcurl signs only a request that it sends, and 7.88 sends that wrongly for us: given a time, as a box with a wrong
// clock must give, it sends X-Amz-Date twice; and it signs headers such as an empty `Expect:` that it then leaves out.
// So it sends a bare request to a socket of ours, and the real one borrows the Authorization header.
#include "net/aws_signature.hpp"

#include <curl/curl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <memory>

#include "base/crypto.hpp"
#include "base/files.hpp"
#include "base/random.hpp"
#include "base/text.hpp"

namespace outboxd {
namespace {

/// `20260131T235959Z`
std::string timestamp_of(WallTime time) {
  std::string text = format_time(time);
  text.resize(text.find('.'));
  std::erase_if(text, [](char each) { return each == '-' || each == ':'; });
  return text + 'Z';
}

/// A socket of our own in the abstract namespace, which answers one request. libcurl 7.88 cannot be lent one end of a
/// pair: it calls `connect` even on a socket that is said to be connected.
class Stage {
 public:
  Stage() {
    sockaddr_un address{.sun_family = AF_UNIX};
    name_.copy(address.sun_path + 1, name_.size());
    const auto length = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + name_.size());
    if (!listener_ || bind(listener_.get(), reinterpret_cast<sockaddr*>(&address), length) != 0 ||
        listen(listener_.get(), 1) != 0) {
      throw storage_problem("sign a request", errno);
    }
  }

  const std::string& name() const { return name_; }

  /// libcurl calls it once it has connected.
  static int answer(void* self, char* /*remote*/, char* /*local*/, int /*remote_port*/, int /*local_port*/) {
    auto& stage = *static_cast<Stage*>(self);
    constexpr std::string_view reply = "HTTP/1.1 204 No Content\r\n\r\n";
    stage.peer_ = Descriptor(accept4(stage.listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    return write(stage.peer_.get(), reply.data(), reply.size()) > 0 ? CURL_PREREQFUNC_OK : CURL_PREREQFUNC_ABORT;
  }

  std::string heard() const {
    std::string head(65536, '\0');
    head.resize(static_cast<std::size_t>(std::max<ssize_t>(0, read(peer_.get(), head.data(), head.size()))));
    return head;
  }

 private:
  std::string name_ = "outboxd-" + hex_encode(system_random().bytes(16));
  Descriptor listener_{socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
  Descriptor peer_;
};

/// The head of the request that libcurl would send.
std::string rehearse(const S3Login& login, const RequestToSign& request, const std::vector<std::string>& headers) {
  Stage stage;
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> list(nullptr, curl_slist_free_all);
  for (const std::string& line : headers) list.reset(curl_slist_append(list.release(), line.c_str()));
  const std::unique_ptr<CURL, void (*)(CURL*)> handle(curl_easy_init(), curl_easy_cleanup);
  CURL* easy = handle.get();
  // The Host header is what is signed.
  curl_easy_setopt(easy, CURLOPT_URL, ("http://localhost" + request.target).c_str());
  curl_easy_setopt(easy, CURLOPT_PROXY, "");
  curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  curl_easy_setopt(easy, CURLOPT_HTTPHEADER, list.get());
  curl_easy_setopt(easy, CURLOPT_AWS_SIGV4, fmt::format("aws:amz:{}:s3", login.region).c_str());
  curl_easy_setopt(easy, CURLOPT_USERNAME, login.access_key.c_str());
  curl_easy_setopt(easy, CURLOPT_PASSWORD, login.secret_key.c_str());
  curl_easy_setopt(easy, CURLOPT_ABSTRACT_UNIX_SOCKET, stage.name().c_str());
  curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, Stage::answer);
  curl_easy_setopt(easy, CURLOPT_PREREQDATA, &stage);
  curl_easy_setopt(easy, CURLOPT_TIMEOUT, 10L);
  if (const CURLcode result = curl_easy_perform(easy); result != CURLE_OK) {
    throw Problem(code::internal_error, fmt::format("Cannot sign a request: {}", curl_easy_strerror(result)));
  }
  return stage.heard();
}

}  // namespace

std::vector<std::string> sign_for_s3(const S3Login& login, const RequestToSign& request) {
  // libcurl 7.88 would leave out the digest's header, which S3 demands.
  std::vector<std::string> headers{"Host: " + request.host, "X-Amz-Content-Sha256: " + request.body_digest,
                                   "X-Amz-Date: " + timestamp_of(request.time)};
  const std::string head = rehearse(login, request, headers);
  for (const auto line : split(head, '\n')) {
    if (!line.starts_with("Authorization: ")) continue;
    headers.emplace_back(trim(line));
    return headers;
  }
  throw Problem(code::internal_error, "Cannot sign a request: this libcurl lacks SigV4");
}

}  // namespace outboxd
