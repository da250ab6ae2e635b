#include "net/network.hpp"

#include <sys/epoll.h>

#include <algorithm>
#include <atomic>

#include "base/expect.hpp"
#include "net/transfer.hpp"

namespace outboxd {

/// libcurl's multi handle, driven through its socket interface. Used only on the loop, but for `ticket`.
class Network::Multi {
 public:
  Multi(EventLoop& loop, EgressPolicy policy) : loop_(loop), policy_(std::move(policy)) {
    expect(curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK, "libcurl starts");
    multi_ = curl_multi_init();
    curl_multi_setopt(multi_, CURLMOPT_SOCKETFUNCTION, on_socket);
    curl_multi_setopt(multi_, CURLMOPT_SOCKETDATA, this);
    curl_multi_setopt(multi_, CURLMOPT_TIMERFUNCTION, on_timer);
    curl_multi_setopt(multi_, CURLMOPT_TIMERDATA, this);
    // The default shrinks with the transfers in flight, and closes connections that the next burst needs.
    curl_multi_setopt(multi_, CURLMOPT_MAXCONNECTS, connections_kept_max);
  }

  Multi(const Multi&) = delete;

  ~Multi() {
    while (!running_.empty()) drop(running_.begin()->first);
    spare_.clear();
    curl_multi_cleanup(multi_);
  }

  void set_policy(EgressPolicy policy) { policy_ = std::move(policy); }

  std::uintptr_t ticket() { return ++tickets_; }

  void add(std::uintptr_t ticket, std::shared_ptr<Transfer> transfer) {
    auto handle = take_handle_for(transfer->link());
    Running& running = running_.emplace(ticket, Running{ticket, std::move(transfer), std::move(handle)}).first->second;
    if (running.transfer->prepare(*running.handle, policy_)) {
      curl_easy_setopt(running.handle->get(), CURLOPT_PRIVATE, &running);
      curl_multi_add_handle(multi_, running.handle->get());
    } else {
      finish(running, CURLE_COULDNT_CONNECT);
    }
  }

  void drop(std::uintptr_t ticket) {
    const auto node = running_.extract(ticket);
    if (!node) return;
    Running& running = node.mapped();
    curl_multi_remove_handle(multi_, running.handle->get());
    if (!running.ended_well || !running.transfer->may_pass_handle_on() || spare_.size() == handles_kept_max) return;
    curl_easy_setopt(running.handle->get(), CURLOPT_ERRORBUFFER, nullptr);
    spare_.push_back(std::move(running.handle));
  }

 private:
  static constexpr long connections_kept_max = 1280;
  static constexpr std::size_t handles_kept_max = 64;

  struct Running {
    std::uintptr_t ticket;
    std::shared_ptr<Transfer> transfer;
    /// It ends first, since its options point into the transfer.
    std::unique_ptr<EasyHandle> handle;
    bool ended_well = false;
  };

  /// The last that served this link, else the one that has been spare longest, else a new one.
  std::unique_ptr<EasyHandle> take_handle_for(const Link& link) {
    if (spare_.empty()) return std::make_unique<EasyHandle>();
    const auto fitting =
        std::find_if(spare_.rbegin(), spare_.rend(), [&](const auto& each) { return each->is_set_up_for(link); });
    const auto chosen = fitting == spare_.rend() ? spare_.begin() : std::prev(fitting.base());
    auto handle = std::move(*chosen);
    spare_.erase(chosen);
    return handle;
  }

  static int on_socket(CURL* /*easy*/, curl_socket_t socket, int wanted, void* self, void* /*socket_data*/) {
    auto* multi = static_cast<Multi*>(self);
    if (wanted == CURL_POLL_REMOVE) {
      multi->loop_.forget(socket);
      return 0;
    }
    const std::uint32_t events =
        ((wanted & CURL_POLL_IN) != 0 ? EPOLLIN : 0U) | ((wanted & CURL_POLL_OUT) != 0 ? EPOLLOUT : 0U);
    multi->loop_.watch(socket, events, [multi, socket](std::uint32_t ready) {
      // A hang-up counts as readable, so that libcurl reads a reply that came just before it.
      multi->act(socket, ((ready & (EPOLLIN | EPOLLHUP | EPOLLERR)) != 0 ? CURL_CSELECT_IN : 0) |
                             ((ready & EPOLLOUT) != 0 ? CURL_CSELECT_OUT : 0));
    });
    return 0;
  }

  static int on_timer(CURLM* /*handle*/, long millis, void* self) {
    auto* multi = static_cast<Multi*>(self);
    multi->loop_.cancel(multi->timer_);
    if (millis >= 0) {
      multi->timer_ = multi->loop_.after(Duration(millis), [multi] { multi->act(CURL_SOCKET_TIMEOUT, 0); });
    }
    return 0;
  }

  void act(curl_socket_t socket, int events) {
    int left = 0;
    curl_multi_socket_action(multi_, socket, events, &left);
    while (const CURLMsg* message = curl_multi_info_read(multi_, &left)) {
      Running* running = nullptr;
      curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &running);
      finish(*running, message->data.result);
    }
  }

  void finish(Running& running, CURLcode result) {
    running.ended_well = result == CURLE_OK;
    running.transfer->finish(running.handle->get(), result);
    const auto release = [this, ticket = running.ticket] { loop_.post([this, ticket] { drop(ticket); }); };
    if (!running.transfer->carry_on(release)) drop(running.ticket);
  }

  EventLoop& loop_;
  EgressPolicy policy_;
  CURLM* multi_ = nullptr;
  EventLoop::Timer timer_;
  std::atomic<std::uintptr_t> tickets_ = 0;
  std::unordered_map<std::uintptr_t, Running> running_;
  std::vector<std::unique_ptr<EasyHandle>> spare_;
};

Network::Network(EgressPolicy policy)
    : policy_(std::move(policy)), multi_(std::make_unique<Multi>(loop_, policy_.get())) {}

Network::~Network() { loop_.stop(); }

void Network::set_policy(const EgressPolicy& policy) {
  policy_.set(policy);
  loop_.post([this, policy] { multi_->set_policy(policy); });
}

Network::Cancel Network::start(std::unique_ptr<Transfer> transfer) {
  const auto ticket = multi_->ticket();
  loop_.post([this, ticket, shared = std::shared_ptr(std::move(transfer))]() mutable {
    multi_->add(ticket, std::move(shared));
  });
  return [this, ticket] { loop_.post([this, ticket] { multi_->drop(ticket); }); };
}

}  // namespace outboxd
