#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>

#include "sources/outboxd/mending.hpp"
#include "sources/outboxd/position.hpp"
#include "sources/source_kind.hpp"

namespace outboxd::follow {

/// Makes the owner of a source's settings. `stopping` outlives it, and is to end a call that waits.
using Reach = std::function<std::unique_ptr<Owner>(const InletContext&, const std::atomic<bool>& stopping)>;

/// Keeps the copy. What it has fetched outlasts a failed step, so even a link that keeps breaking gets it there.
class Follower final : public Inlet {
 public:
  /// It commits once it has caught up, or has gathered `batch_bytes`.
  Follower(const InletContext& context, const Reach& reach, std::size_t batch_bytes);

  Draft draft(const Message& message) const override;
  bool has_steps() const override { return true; }
  Duration run_once() override;
  void interrupt() override { stopping_ = true; }
  void write_status(JsonWriter& out) const override;

 private:
  void load();
  /// Each returns whether there is more to do at once.
  bool mend();
  bool follow();
  /// False if that was known already.
  bool note_upstream(const Changes& answer);
  void begin_mending(const Changes& answer, std::string epoch);
  void refuse_to_wipe(const Changes& answer);
  void commit();
  /// Gives up all that is not committed.
  void start_over();

  const std::string name_;
  Store& store_;
  Arrivals& arrivals_;
  const std::vector<std::string> collections_;
  const JsonText where_;
  const Duration every_;
  const std::size_t batch_bytes_;
  std::atomic<bool> stopping_ = false;
  std::atomic<bool> is_comparing_ = false;
  std::atomic<WallTime> caught_up_at_{};

  // The steps' own.
  std::unique_ptr<Owner> owner_;
  /// Empty until it is loaded.
  std::optional<Position> saved_;
  /// Where the copy stands with the batch, once any mending is done.
  Position reached_;
  std::optional<Mending> mending_;
  Batch batch_;
  /// A commit has failed, and comes before anything more is fetched.
  bool owes_commit_ = false;
  bool has_mended_ = false;
};

}  // namespace outboxd::follow
