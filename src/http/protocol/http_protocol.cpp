// The only file that includes cpp-httplib.
#include "http/protocol/http_protocol.hpp"

// Our limit on the whole head takes the place of these.
#define CPPHTTPLIB_REQUEST_URI_MAX_LENGTH 131072
#define CPPHTTPLIB_MAX_LINE_LENGTH 131072
#define CPPHTTPLIB_HEADER_MAX_LENGTH 131072
#define CPPHTTPLIB_HEADER_MAX_COUNT 131072
#include <httplib.h>

#include <array>
#include <ctime>

#include "base/log.hpp"
#include "http/protocol/head_gate.hpp"
#include "http/protocol/incoming_request.hpp"
#include "model/limits.hpp"

namespace outboxd {
namespace {

// `HeadGate` may write a byte as three.
static_assert(CPPHTTPLIB_HEADER_MAX_LENGTH >= 3 * limits::request_head_bytes_max);

/// The library copies what it is given to write, so it is given no more than this at a time.
constexpr std::size_t piece_bytes_max = 64 * kib;
constexpr std::size_t usual_head_bytes = 192;

std::string_view http_date() {
  thread_local std::array<char, sizeof "Sun, 06 Nov 1994 08:49:37 GMT"> text{};
  thread_local std::time_t shown = -1;
  if (const std::time_t now = std::time(nullptr); std::exchange(shown, now) != now) {
    std::tm parts{};
    (void)std::strftime(text.data(), text.size(), "%a, %d %b %Y %H:%M:%S GMT", gmtime_r(&now, &parts));
  }
  return {text.data(), text.size() - 1};
}

void add_header(std::string& head, std::string_view name, std::string_view value) {
  head.append(name).append(": ").append(value).append("\r\n");
}

/// Finds out whether this version of the library percent-decodes the values of headers, as 0.43 does and 0.53 does not.
class DecodingProbe final : httplib::Server {
 public:
  bool decodes_values() {
    constexpr std::string_view sample = "GET / HTTP/1.1\r\nHost: localhost\r\nSample: %41\r\n\r\n";
    httplib::detail::BufferStream stream;
    stream.write(sample.data(), sample.size());
    bool decodes = false;
    bool would_close = false;
    process_request(stream, {}, 0, {}, 0, true, would_close,
                    [&](httplib::Request& parsed) { decodes = parsed.get_header_value("Sample") == "A"; });
    return decodes;
  }
};

/// What all connections have in common.
struct Service {
  Handler handler;
  MemoryBudget bodies;
  bool library_decodes_values = DecodingProbe().decodes_values();
  MemoryBudget replies{limits::reply_budget_bytes};
};

/// One request and its reply, and the connection as the library sees it meanwhile.
class Exchange final : public httplib::Stream {
 public:
  Exchange(Service& service, Connection& connection, bool is_last)
      : service_(service),
        connection_(connection),
        head_gate_(connection, service.library_decodes_values),
        keeps_alive_(!is_last) {}

  /// Takes over the head that the library has parsed. Throws a `Problem` unless it is sound.
  void adopt(httplib::Request& parsed);
  /// Throws the `Problem` to send in place of a refusal of the library's own, which would name no cause.
  [[noreturn]] void refuse(const httplib::Request& parsed, int status) const;

  bool has_body_to_offer() const {
    const std::string_view method = head().method();
    return !request_.value().is_read_to_end() &&
           (method == "PUT" || method == "POST" || method == "PATCH" || method == "DELETE");
  }

  void answer(IncomingRequest::Decoder decode, httplib::Response& response);
  ssize_t write_headers(httplib::Stream& out, const httplib::Headers& headers) const;

  bool is_answered() const { return status_ != 0; }
  bool keeps_alive() const { return keeps_alive_; }

  /// After the head, only a handler's reading passes: the library would drain the next request as a bare DELETE's body.
  ssize_t read(char* into, std::size_t size) override {
    return request_ ? request_->read_raw(into, size) : head_gate_.read(into, size);
  }
  ssize_t write(const char* bytes, std::size_t size) override {
    return connection_.write({bytes, size}) ? static_cast<ssize_t>(size) : -1;
  }
  bool is_readable() const override { return false; }
  bool wait_readable() const override { return true; }
  bool wait_writable() const override { return true; }
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  socket_t socket() const override { return connection_.socket(); }
  time_t duration() const override { return 0; }

 private:
  const RequestHead& head() const { return request_.value().head(); }
  bool may_have_body() const { return status_ != 204 && status_ != 304; }
  void set_content(Reply reply, httplib::Response& response);

  Service& service_;
  Connection& connection_;
  HeadGate head_gate_;
  httplib::Headers headers_;
  /// From `adopt` on.
  std::optional<IncomingRequest> request_;
  bool keeps_alive_;
  int status_ = 0;
};

class OutgoingStream final : public ReplyStream {
 public:
  OutgoingStream(httplib::DataSink& sink, const Connection& connection) : sink_(sink), connection_(connection) {}

  bool write(std::string_view bytes) override {
    for (std::size_t at = 0; at < bytes.size() && !is_broken_; at += piece_bytes_max) {
      is_broken_ = !sink_.write(bytes.data() + at, std::min(bytes.size() - at, piece_bytes_max));
    }
    return !is_broken_;
  }

  bool is_wanted() const override { return connection_.is_peer_there(); }

 private:
  httplib::DataSink& sink_;
  const Connection& connection_;
  bool is_broken_ = false;
};

void Exchange::adopt(httplib::Request& parsed) {
  // Left with these, it would parse forms, compress, upgrade, and ask for a body that is going to be refused.
  headers_.swap(parsed.headers);
  std::vector<RequestHead::Field> fields;
  fields.reserve(headers_.size());
  for (const auto& [name, value] : headers_) fields.push_back({name, value});
  // Its `path` is decoded, so that an id's %2F has become a slash. The router matches the target's.
  RequestHead checked(parsed.method, std::move(parsed.target), std::move(parsed.params), parsed.version == "HTTP/1.0",
                      std::move(fields));
  parsed.path = "/";
  if (checked.is_chunked()) parsed.headers.emplace("Transfer-Encoding", "chunked");
  if (checked.body_bytes() > 0) parsed.headers.emplace("Content-Length", std::to_string(checked.body_bytes()));
  request_.emplace(connection_, std::move(checked), service_.bodies, service_.replies);
}

void Exchange::refuse(const httplib::Request& parsed, int status) const {
  if (request_) throw Problem(code::internal_error, "The reply could not be made");
  // Only a copy that was compiled with limits of its own.
  if (status == httplib::UriTooLong_414) throw not_valid_http("the target is too long");
  if (parsed.version == "HTTP/1.1" || parsed.version == "HTTP/1.0") check_method(parsed.method);
  throw head_gate_.explain_refusal();
}

void Exchange::answer(IncomingRequest::Decoder decode, httplib::Response& response) {
  IncomingRequest& request = request_.value();
  Reply reply = request.answer(service_.handler, std::move(decode));
  // What is left of a body must not be taken for the next request.
  if (!request.is_read_to_end()) connection_.stop_reading();
  // An HTTP/1.0 client knows no chunks, so a streamed reply ends with the connection.
  const bool may_go_on = !head().is_http_1_0() || (head().lists("Connection", "keep-alive") && !reply.stream);
  keeps_alive_ = keeps_alive_ && may_go_on && request.is_read_to_end() && !head().lists("Connection", "close");
  if (reply.is_poll) connection_.note_poll();
  response.status = status_ = reply.status;
  for (const auto& [name, value] : reply.headers) response.set_header(name, value);
  if (may_have_body() && !reply.content_type.empty()) set_content(std::move(reply), response);
}

void Exchange::set_content(Reply reply, httplib::Response& response) {
  if (reply.stream) {
    auto provide = [this, make = std::move(reply.stream)](std::size_t /*offset*/, httplib::DataSink& sink) {
      try {
        OutgoingStream stream(sink, connection_);
        make(stream);
        sink.done();
        return true;
      } catch (const std::exception& error) {
        log::warn("A reply was cut short: {}", error.what());
        return false;
      }
    };
    if (head().is_http_1_0()) {
      response.set_content_provider(reply.content_type, std::move(provide));
    } else {
      response.set_chunked_content_provider(reply.content_type, std::move(provide));
    }
  } else if (const std::size_t size = reply.body.size(); size > piece_bytes_max) {
    response.set_content_provider(
        size, reply.content_type,
        [body = std::move(reply.body)](std::size_t offset, std::size_t length, httplib::DataSink& sink) {
          return sink.write(body.data() + offset, length);
        });
  } else {
    response.set_content(std::move(reply.body), reply.content_type);
  }
}

ssize_t Exchange::write_headers(httplib::Stream& out, const httplib::Headers& headers) const {
  std::string text;
  text.reserve(usual_head_bytes);
  add_header(text, "Date", http_date());
  std::string_view length;
  for (const auto& [name, value] : headers) {
    const std::string_view known = name;
    // The library would close after every error, and announce ranges and limits on keep-alive that we do not have.
    if (known == "Connection" || known == "Keep-Alive" || known == "Accept-Ranges") continue;
    if (known == "Content-Length") {
      length = value;
    } else {
      add_header(text, name, value);
    }
  }
  if (!length.empty() && may_have_body()) add_header(text, "Content-Length", length);
  if (!keeps_alive_ || head().is_http_1_0()) add_header(text, "Connection", keeps_alive_ ? "Keep-Alive" : "close");
  return out.write(text += "\r\n");
}

/// The library's callbacks take no argument of ours, and each connection has a thread to itself. Valid only in them.
thread_local Exchange* current = nullptr;

}  // namespace

/// The library's server, without its accepting loop: that bounds each read but not a request, holds back connections
/// past its limit instead of refusing them, and wakes an idle one a hundred times a second.
class HttpProtocol::Library final : public httplib::Server {
 public:
  Library(outboxd::Handler handler, Capacity capacity)
      : service_{std::move(handler), MemoryBudget(capacity.body_bytes)} {
    // Past this point it would read a GET's body into memory, without limit.
    set_pre_routing_handler([](const httplib::Request& /*request*/, httplib::Response& response) {
      if (current->has_body_to_offer()) return HandlerResponse::Unhandled;
      current->answer({}, response);
      return HandlerResponse::Handled;
    });
    // With a reader, since it refuses a form's body over 8 KiB otherwise, and `curl -d` calls every body a form.
    const HandlerWithContentReader with_body = [](const httplib::Request& /*request*/, httplib::Response& response,
                                                  const httplib::ContentReader& reader) {
      const auto decode = [&reader](const Request::Take& take) {
        return reader([&take](const char* bytes, std::size_t size) {
          take({bytes, size});
          return true;
        });
      };
      current->answer(decode, response);
    };
    // A pattern with a colon, since any other is run as a regular expression.
    const std::string any = "/:route";
    Put(any, with_body).Post(any, with_body).Patch(any, with_body).Delete(any, with_body);
    // Each route has a limit of its own, and a message to go with it.
    set_payload_max_length(std::numeric_limits<std::size_t>::max());
    set_error_handler([](const httplib::Request& parsed, httplib::Response& response) {
      if (!current->is_answered()) current->refuse(parsed, response.status);
      return HandlerResponse::Unhandled;
    });
    set_header_writer(
        [](httplib::Stream& out, httplib::Headers& headers) { return current->write_headers(out, headers); });
    // It ends a long reply early unless it believes that it is listening.
    svr_sock_ = 0;
  }

  ~Library() override { svr_sock_ = INVALID_SOCKET; }

  /// Throws a `Problem` only if nothing has been sent.
  bool serve_one(Connection& connection, bool is_last) {
    Exchange exchange(service_, connection, is_last);
    current = &exchange;
    bool would_close = false;
    const bool sent = process_request(exchange, {}, 0, {}, 0, true, would_close,
                                      [&exchange](httplib::Request& parsed) { exchange.adopt(parsed); });
    return sent && exchange.keeps_alive();
  }

 private:
  Service service_;
};

HttpProtocol::HttpProtocol(Handler handler, Capacity capacity)
    : library_(std::make_unique<Library>(std::move(handler), capacity)) {}
HttpProtocol::~HttpProtocol() = default;

bool HttpProtocol::serve_one(Connection& connection, bool is_last) {
  // Some clients end a body with a line break too many, which starts no request.
  while (connection.input().starts_with("\r\n")) connection.consume(2);
  if (connection.input().empty()) return true;
  const bool wants_no_body = connection.input().starts_with("HEAD ");
  try {
    return library_->serve_one(connection, is_last);
  } catch (const Problem& problem) {
    const std::string reply = last_words(problem);
    connection.write(wants_no_body ? reply.substr(0, reply.find("\r\n\r\n") + 4) : reply);
    connection.stop_reading();
    return false;
  }
}

std::string last_words(const Problem& problem) {
  const Reply reply = Reply::of_problem(problem);
  std::string text = fmt::format("HTTP/1.1 {} {}\r\n", reply.status, httplib::status_message(reply.status));
  add_header(text, "Date", http_date());
  for (const auto& [name, value] : reply.headers) add_header(text, name, value);
  add_header(text, "Content-Type", reply.content_type);
  add_header(text, "Content-Length", std::to_string(reply.body.size()));
  add_header(text, "Connection", "close");
  return text + "\r\n" + reply.body;
}

}  // namespace outboxd
