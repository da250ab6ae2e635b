#pragma once

#include <atomic>
#include <optional>
#include <string>

#include "net/blocking_http.hpp"
#include "sources/outboxd/owner.hpp"

namespace outboxd::follow {

/// Another box, over HTTP. One thread at a time.
class RemoteOwner final : public Owner {
 public:
  /// A call that waits ends once `stopping` is set.
  RemoteOwner(Link link, std::optional<std::string> token, EgressPolicy policy, const std::atomic<bool>& stopping);

  Changes changes(const ChangesAsked& asked) override;
  Comparison compare(const Stretch& stretch, const std::vector<Span>& spans) override;
  Differences differences(const Stretch& stretch, const std::string& through, const std::vector<Digest>& held) override;
  Erasures erased(const std::string& collection, const std::vector<std::string>& ids, Seq after) override;

 private:
  /// With a `body` it is a POST.
  template <typename Answer>
  Answer ask(Answer (*read)(JsonView), const std::string& target, std::string_view body = {});
  std::string fetch(const std::string& target, std::string_view body);

  Link link_;
  const std::optional<std::string> token_;
  const EgressPolicy policy_;
  const std::atomic<bool>& stopping_;
  BlockingHttp http_;
};

}  // namespace outboxd::follow
