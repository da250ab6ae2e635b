// libcurl signs only a request that it sends, and 7.88 sends that wrongly for us: given a time, as a box with a wrong
// clock must give, it sends X-Amz-Date twice; and it signs headers such as an empty `Expect:` that it then leaves out.
// So it sends a bare request into a socket pair, and the real one borrows the Authorization header.
#include "net/aws_signature.hpp"

#include <curl/curl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <memory>

#include "base/files.hpp"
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

curl_socket_t lend_socket(void* end, curlsocktype /*purpose*/, curl_sockaddr* /*address*/) {
  return static_cast<Descriptor*>(end)->get();
}
int say_connected(void* /*unused*/, curl_socket_t /*socket*/, curlsocktype /*purpose*/) {
  return CURL_SOCKOPT_ALREADY_CONNECTED;
}
int leave_open(void* /*unused*/, curl_socket_t /*socket*/) { return 0; }

/// The head of the request that libcurl would send.
std::string rehearse(const S3Login& login, const RequestToSign& request, const std::vector<std::string>& headers) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends.data()) != 0) {
    throw storage_problem("sign a request", errno);
  }
  Descriptor client(ends[0]);
  const Descriptor server(ends[1]);
  constexpr std::string_view reply = "HTTP/1.1 204 No Content\r\n\r\n";
  if (write(server.get(), reply.data(), reply.size()) < 0) throw storage_problem("sign a request", errno);

  std::unique_ptr<curl_slist, void (*)(curl_slist*)> list(nullptr, curl_slist_free_all);
  for (const std::string& line : headers) list.reset(curl_slist_append(list.release(), line.c_str()));
  const std::unique_ptr<CURL, void (*)(CURL*)> handle(curl_easy_init(), curl_easy_cleanup);
  CURL* easy = handle.get();
  // An address, so that no name is looked up. The Host header is what is signed.
  curl_easy_setopt(easy, CURLOPT_URL, ("http://127.0.0.1" + request.target).c_str());
  curl_easy_setopt(easy, CURLOPT_PROXY, "");
  curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  curl_easy_setopt(easy, CURLOPT_HTTPHEADER, list.get());
  curl_easy_setopt(easy, CURLOPT_AWS_SIGV4, fmt::format("aws:amz:{}:s3", login.region).c_str());
  curl_easy_setopt(easy, CURLOPT_USERNAME, login.access_key.c_str());
  curl_easy_setopt(easy, CURLOPT_PASSWORD, login.secret_key.c_str());
  curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, lend_socket);
  curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, &client);
  curl_easy_setopt(easy, CURLOPT_SOCKOPTFUNCTION, say_connected);
  curl_easy_setopt(easy, CURLOPT_CLOSESOCKETFUNCTION, leave_open);
  if (const CURLcode result = curl_easy_perform(easy); result != CURLE_OK) {
    throw Problem(code::internal_error, fmt::format("Cannot sign a request: {}", curl_easy_strerror(result)));
  }
  std::string head(65536, '\0');
  head.resize(static_cast<std::size_t>(std::max<ssize_t>(0, read(server.get(), head.data(), head.size()))));
  return head;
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
