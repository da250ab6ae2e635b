#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "delivery/lane/inbox.hpp"
#include "delivery/lane/state.hpp"

namespace outboxd {

class Dispatcher;
class Store;

/// Hands stored records straight to a mirror in the data folder, with no entry and no delivery for each. It never
/// tries again: where it fails, the caller owes the same records through the outbox. For one thread.
///
/// Such a mirror stores its batches in the order in which it gets them, and its lane sends nothing between the reading
/// of a batch and its handing over. So no batch overtakes a later change.
class MirrorFeed {
 public:
  /// Adds the documents of one batch, as the records are now.
  using Read = std::function<void(std::vector<Delivery>& batch)>;

  // A batch ends at either of these.
  static constexpr std::size_t bytes_max = 2 << 20;
  static constexpr std::size_t documents_max = 5000;

  static bool suits(const LaneState& lane);

  MirrorFeed(Store& store, Dispatcher& dispatcher, std::shared_ptr<const ConfiguredSink> mirror)
      : store_(store), dispatcher_(dispatcher), mirror_(std::move(mirror)) {}
  MirrorFeed(const MirrorFeed&) = delete;
  ~MirrorFeed() { await_all_but(0); }

  /// Reads one batch while the mirror stores the one before. False once any has failed.
  bool send(const Read& read);
  /// Waits for the mirror. True if it has stored every batch; the next save then makes that known for good.
  bool finish();

 private:
  void await_all_but(int batches);

  Store& store_;
  Dispatcher& dispatcher_;
  std::shared_ptr<const ConfiguredSink> mirror_;
  std::shared_ptr<Inbox> inbox_ = std::make_shared<Inbox>();
  int batches_out_ = 0;
  std::int64_t documents_ = 0;
  bool has_failed_ = false;
};

}  // namespace outboxd
