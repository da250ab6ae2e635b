#pragma once

#include <future>
#include <vector>

#include "files/rows.hpp"

namespace outboxd {

/// Hands rows to a sink in batches, on another thread, so that one batch is read while the one before is checked. The
/// sink is called in order, and never twice at once. What it throws comes out of a later call, and ends the relay.
class RowRelay final : public RowSink {
 public:
  explicit RowRelay(RowSink& next) : next_(next) {}

  void name_columns(const TableColumns& columns) override;
  void accept(ImportRow row) override;
  void refuse(const LineFault& fault) override;
  void pass_over(std::int64_t line, std::string_view text) override;

  /// Returns once the sink has had all.
  void flush();

 private:
  struct Batch {
    /// Each with the size of its record. Those lie one after another in `text`.
    std::vector<std::pair<ImportRow, std::size_t>> rows;
    std::string text;
  };

  void deliver(Batch&& batch);
  void wait();

  RowSink& next_;
  Batch batch_;
  std::future<void> delivered_;
};

}  // namespace outboxd
