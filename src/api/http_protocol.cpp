// The only file that includes cpp-httplib. It parses and writes HTTP; its sockets, threads and routing are not used.
#include "api/http_protocol.hpp"

#include <httplib.h>

#include "base/log.hpp"
#include "base/text.hpp"
#include "domain/limits.hpp"

namespace outboxd {
namespace {

/// Bodies up to this size are bounded by the number of connections, and never wait.
constexpr std::size_t unbudgeted_bytes = 32 * kib;

class BodyBudget {
 public:
  void take(std::size_t bytes, Duration patience) {
    std::unique_lock lock(mutex_);
    if (!freed_.wait_for(lock, patience, [&] { return used_ + bytes <= limits::body_budget_bytes; })) {
      throw Problem(code::overloaded, "Too many large requests are being received at once", "Try again shortly.");
    }
    used_ += bytes;
  }

  void give_back(std::size_t bytes) {
    const std::lock_guard lock(mutex_);
    used_ -= bytes;
    freed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable freed_;
  std::size_t used_ = 0;
};

class LibraryStream final : public httplib::Stream {
 public:
  explicit LibraryStream(Connection& connection) : connection_(connection) {}

  bool is_readable() const override { return connection_.has_buffered(); }
  bool wait_readable() const override { return true; }
  bool wait_writable() const override { return true; }
  ssize_t read(char* into, std::size_t size) override {
    const ssize_t count = connection_.read(into, size);
    if (keeps_head && count > 0) head.append(into, static_cast<std::size_t>(count));
    return count;
  }
  ssize_t write(const char* bytes, std::size_t size) override {
    return connection_.write({bytes, size}) ? static_cast<ssize_t>(size) : -1;
  }
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  socket_t socket() const override { return connection_.socket(); }
  time_t duration() const override { return 0; }

  /// The request line and headers as they were sent.
  std::string head;
  bool keeps_head = true;

 private:
  Connection& connection_;
};

/// The library percent-decodes header values, which would make the idempotency keys `a%41` and `aA` one.
void restore_header_values(httplib::Request& request, std::string_view head) {
  head.remove_prefix(head.find('\n') + 1);
  if (head.find('%') == std::string_view::npos) return;
  for (const std::string_view line : split(head, '\n')) {
    const auto colon = line.find(':');
    const auto header = request.headers.find(std::string(line.substr(0, colon)));
    if (colon != std::string_view::npos && header != request.headers.end())
      header->second = trim(line.substr(colon + 1));
  }
}

class Exchange final : public Request {
 public:
  Exchange(Connection& connection, BodyBudget& budget) : connection(connection), budget_(budget) {}
  Exchange(const Exchange&) = delete;
  ~Exchange() override {
    if (budgeted_ > 0) budget_.give_back(budgeted_);
  }

  /// Takes out of the library's sight all that it would act on by itself.
  void adopt(httplib::Request& request, LibraryStream& stream) {
    request_ = &request;
    stream.keeps_head = false;
    restore_header_values(request, stream.head);
    // It decodes the path before routing, so that %2F would become a slash. We route on the target instead.
    request.path = "/any";
    // A Range header would cut any reply into a 206.
    request.ranges.clear();
    // By its type a body would be parsed as a form, and refused above 8 KiB.
    if (auto type = request.headers.extract("Content-Type")) content_type_ = std::move(type.mapped());
    // It takes any encoding for a compression, also the one that means none.
    if (request.get_header_value("Content-Encoding") == "identity") request.headers.erase("Content-Encoding");
    // "100 Continue" waits until the body is wanted, so that one that is too large is never sent.
    expects_continue_ = request.headers.erase("Expect") > 0;
    declared_bytes_ = request.get_header_value_u64("Content-Length");
    has_unread_body = declared_bytes_ > 0 || request.has_header("Transfer-Encoding");
    // With any other method it would read the body into memory, however large, before we see the request.
    if (request.method != "POST" && request.method != "PUT" && request.method != "PATCH" &&
        request.method != "DELETE") {
      request.headers.erase("Content-Length");
      request.headers.erase("Transfer-Encoding");
    }
    // With no length given, it would take the connection's next request for this one's body, and drop it.
    if (!has_unread_body && !request.has_header("Content-Length")) request.set_header("Content-Length", "0");
  }

  std::string_view method() const override { return request_->method; }
  std::string_view target() const override { return request_->target; }

  std::optional<std::string> header(const char* name) const override {
    if (strcasecmp(name, "Content-Type") == 0) return content_type_;
    const auto found = request_->headers.find(name);
    return found == request_->headers.end() ? std::nullopt : std::optional(found->second);
  }

  void stream_body(std::size_t bytes_max, Code too_large, std::string_view what,
                   const std::function<void(std::string_view)>& take) override {
    const auto refuse_above_limit = [&](std::size_t bytes) {
      if (bytes > bytes_max)
        throw Problem(too_large,
                      fmt::format("{} is at most {}", what, format_size(static_cast<std::int64_t>(bytes_max))));
    };
    refuse_above_limit(declared_bytes_);
    if (!has_unread_body || reader == nullptr) return;
    if (expects_continue_) connection.write("HTTP/1.1 100 Continue\r\n\r\n");
    std::size_t received = 0;
    const bool whole = (*reader)([&](const char* bytes, std::size_t size) {
      refuse_above_limit(received += size);
      take({bytes, size});
      return true;
    });
    if (!whole || received < declared_bytes_) {
      throw Problem(code::bad_request, "The body broke off, came too slowly, or is compressed",
                    "Send it whole and uncompressed.");
    }
    has_unread_body = false;
  }

  std::string read_body(std::size_t bytes_max, Code too_large, std::string_view what) override {
    std::string body;
    stream_body(bytes_max, too_large, what, [&](std::string_view piece) {
      // A body of unknown length takes its limit at once: growing bit by bit, several could starve each other.
      if (budgeted_ == 0 && std::max(declared_bytes_, body.size() + piece.size()) > unbudgeted_bytes) {
        const std::size_t bytes = declared_bytes_ > 0 ? declared_bytes_ : bytes_max;
        budget_.take(bytes, 10s);
        budgeted_ = bytes;
        body.reserve(declared_bytes_);
      }
      body += piece;
    });
    return body;
  }

  Connection& connection;
  const httplib::ContentReader* reader = nullptr;
  bool has_unread_body = false;
  bool answered = false;

 private:
  BodyBudget& budget_;
  const httplib::Request* request_ = nullptr;
  std::optional<std::string> content_type_;
  bool expects_continue_ = false;
  std::size_t declared_bytes_ = 0;
  std::size_t budgeted_ = 0;
};

class ChunkedStream final : public ReplyStream {
 public:
  ChunkedStream(httplib::DataSink& sink, const Connection& connection) : sink_(sink), connection_(connection) {}

  bool write(std::string_view bytes) override { return bytes.empty() || sink_.write(bytes.data(), bytes.size()); }
  bool is_wanted() const override { return connection_.is_peer_there(); }

 private:
  httplib::DataSink& sink_;
  const Connection& connection_;
};

void fill_response(httplib::Response& response, Reply reply, const Connection& connection) {
  response.status = reply.status;
  for (const auto& [name, value] : reply.headers) response.set_header(name, value);
  if (!reply.stream) {
    response.set_content(std::move(reply.body), reply.content_type);
    return;
  }
  response.set_chunked_content_provider(reply.content_type, [&connection, make = std::move(reply.stream)](
                                                                std::size_t /*offset*/, httplib::DataSink& sink) {
    try {
      ChunkedStream stream(sink, connection);
      make(stream);
      sink.done();
      return true;
    } catch (const std::exception& error) {
      log::warn("A reply was cut short: {}", error.what());
      return false;
    }
  });
}

/// The library's callbacks take no argument of ours, and each connection has a thread to itself.
thread_local Exchange* current = nullptr;

}  // namespace

class HttpProtocol::Library final : public httplib::Server {
 public:
  explicit Library(outboxd::Handler handler) : handler_(std::move(handler)) {
    const auto plain = [this](const httplib::Request& /*request*/, httplib::Response& response) {
      answer(response, nullptr);
    };
    const auto with_body = [this](const httplib::Request& /*request*/, httplib::Response& response,
                                  const httplib::ContentReader& reader) { answer(response, &reader); };
    // A pattern with a colon, since any other is run as a regular expression.
    const std::string everything = "/:route";
    Get(everything, plain).Options(everything, plain).Delete(everything, plain);
    Post(everything, with_body).Put(everything, with_body).Patch(everything, with_body).Delete(everything, with_body);
    set_payload_max_length(std::numeric_limits<std::size_t>::max());
    set_error_handler([](const httplib::Request& /*request*/, httplib::Response& response) {
      if (current->answered) return HandlerResponse::Unhandled;
      current->connection.stop_reading();
      const Problem problem(code::bad_request,
                            "The request is not valid HTTP, or its target or a header is over 8 KiB");
      fill_response(response, Reply::of_problem(problem), current->connection);
      return HandlerResponse::Handled;
    });
    // It would close after every error, and announce ranges and limits on keep-alive that we do not have.
    set_post_routing_handler([](const httplib::Request& request, httplib::Response& response) {
      response.headers.erase("Accept-Ranges");
      response.headers.erase("Keep-Alive");
      response.headers.erase("Connection");
      if (current->connection.has_stopped_reading() || request.get_header_value("Connection") == "close") {
        response.set_header("Connection", "close");
      } else if (request.version == "HTTP/1.0" && request.get_header_value("Connection") == "Keep-Alive") {
        response.set_header("Connection", "Keep-Alive");
      }
    });
    // It ends streamed replies unless it believes that it is listening.
    svr_sock_ = 0;
  }

  ~Library() override { svr_sock_ = INVALID_SOCKET; }

  bool serve_one(Connection& connection, bool is_last) {
    Exchange exchange(connection, budget_);
    current = &exchange;
    LibraryStream stream(connection);
    bool closed = false;
    const bool served = process_request(stream, {}, 0, {}, 0, is_last, closed,
                                        [&](httplib::Request& request) { exchange.adopt(request, stream); });
    current = nullptr;
    return served && !closed && !connection.has_stopped_reading();
  }

 private:
  void answer(httplib::Response& response, const httplib::ContentReader* reader) {
    Exchange& exchange = *current;
    exchange.reader = reader;
    Reply reply;
    try {
      reply = handler_(exchange);
    } catch (const Problem& problem) {
      reply = Reply::of_problem(problem);
    } catch (const std::exception& error) {
      log::error("A {} request failed: {}", exchange.method(), error.what());
      reply = Reply::of_problem({code::internal_error, "Something went wrong inside outboxd; its log says what"});
    }
    if (exchange.has_unread_body) exchange.connection.stop_reading();
    exchange.answered = true;
    fill_response(response, std::move(reply), exchange.connection);
  }

  outboxd::Handler handler_;
  BodyBudget budget_;
};

HttpProtocol::HttpProtocol(Handler handler) : library_(std::make_unique<Library>(std::move(handler))) {}
HttpProtocol::~HttpProtocol() = default;

bool HttpProtocol::serve_one(Connection& connection, bool is_last) { return library_->serve_one(connection, is_last); }

}  // namespace outboxd
