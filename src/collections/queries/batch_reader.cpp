#include "collections/queries/batch_reader.hpp"

#include "base/worker.hpp"

namespace outboxd {
namespace {

constexpr std::size_t batches_max = 3;

}  // namespace

BatchReader::BatchReader(Read read) : thread_([this, read = std::move(read)] { run(read); }) {}

BatchReader::~BatchReader() {
  const Lock lock(mutex_);
  is_over_ = true;
  changed_.notify_all();
}

void BatchReader::run(const Read& read) {
  name_this_thread("read-ahead");
  for (bool more = true; more;) {
    Batch batch;
    std::exception_ptr failure;
    try {
      more = read(batch);
    } catch (const std::exception&) {
      failure = std::current_exception();
      more = false;
    }
    const Lock lock(mutex_);
    changed_.wait(mutex_, [this]() REQUIRES(mutex_) { return is_over_ || ready_.size() < batches_max; });
    ready_.push_back(std::move(batch));
    failure_ = failure;
    more = more && !is_over_;
    is_over_ = !more;
    changed_.notify_all();
  }
}

std::optional<BatchReader::Batch> BatchReader::next() {
  const Lock lock(mutex_);
  changed_.wait(mutex_, [this]() REQUIRES(mutex_) { return is_over_ || !ready_.empty(); });
  if (failure_) std::rethrow_exception(failure_);
  if (ready_.empty()) return std::nullopt;
  Batch batch = std::move(ready_.front());
  ready_.pop_front();
  changed_.notify_all();
  return batch;
}

}  // namespace outboxd
