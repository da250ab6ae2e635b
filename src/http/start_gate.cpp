#include "http/start_gate.hpp"

#include "json/writer.hpp"
#include "model/limits.hpp"

namespace outboxd {
namespace {

constexpr Duration patience = 30s;
/// Leaves connections for the supervisor.
constexpr int waiting_max = limits::connections_max / 2;

}  // namespace

StartGate::StartGate(Descriptor listener, const TlsContext* tls)
    : server_(
          std::move(listener), [this](Request& request) { return answer(request); }, tls) {}

StartGate::~StartGate() {
  const Lock lock(mutex_);
  is_settled_ = true;
  settled_.notify_all();
}

void StartGate::open(Handler handler) {
  handler_ = std::move(handler);
  is_open_ = true;
  const Lock lock(mutex_);
  is_settled_ = true;
  settled_.notify_all();
}

Reply StartGate::answer(Request& request) {
  if (is_open_) return handler_(request);
  const std::string_view path = request.target().substr(0, request.target().find('?'));
  if (path == "/healthz") return Reply::json(json_object("status", "ok"));
  if (path != "/readyz") {
    const Lock lock(mutex_);
    if (++waiting_ <= waiting_max)
      settled_.wait_for(mutex_, patience, [this]() REQUIRES(mutex_) { return is_settled_; });
    --waiting_;
  }
  if (is_open_) return handler_(request);
  throw Problem(code::overloaded, "The box is starting", "Try again shortly. Its log says what it is doing.");
}

}  // namespace outboxd
