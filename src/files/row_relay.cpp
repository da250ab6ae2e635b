#include "files/row_relay.hpp"

#include <utility>

namespace outboxd {
namespace {

constexpr std::size_t batch_rows_max = 2048;
constexpr std::size_t batch_bytes_max = 256 * kib;

}  // namespace

void RowRelay::name_columns(const TableColumns& columns) {
  flush();
  next_.name_columns(columns);
}

void RowRelay::accept(ImportRow row) {
  const std::string_view record = std::exchange(row.record, JsonView::trusted("null")).text();
  batch_.text += record;
  batch_.rows.emplace_back(std::move(row), record.size());
  if (batch_.rows.size() < batch_rows_max && batch_.text.size() < batch_bytes_max) return;
  Batch full = std::exchange(batch_, {});
  wait();
  delivered_ = std::async(std::launch::async, &RowRelay::deliver, this, std::move(full));
}

void RowRelay::refuse(const LineFault& fault) {
  flush();
  next_.refuse(fault);
}

void RowRelay::pass_over(std::int64_t line, std::string_view text) {
  flush();
  next_.pass_over(line, text);
}

void RowRelay::flush() {
  Batch rest = std::exchange(batch_, {});
  wait();
  deliver(std::move(rest));
}

void RowRelay::deliver(Batch&& batch) {
  std::string_view text = batch.text;
  for (auto& [row, size] : batch.rows) {
    row.record = JsonView::trusted(text.substr(0, size));
    text.remove_prefix(size);
    next_.accept(std::move(row));
  }
}

void RowRelay::wait() {
  if (delivered_.valid()) delivered_.get();
}

}  // namespace outboxd
