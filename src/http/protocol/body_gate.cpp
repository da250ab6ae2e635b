#include "http/protocol/body_gate.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "http/protocol/head_gate.hpp"
#include "model/limits.hpp"

namespace outboxd {
namespace {

constexpr std::size_t line_break_bytes = 2;

/// The library would take `0x2`, `+2` or `2z` for a size, which a proxy may read as another.
std::string_view checked_digits(std::string_view size_line) {
  const std::string_view digits = size_line.substr(0, size_line.find_first_not_of("0123456789abcdefABCDEF"));
  const std::string_view rest = trim(size_line.substr(digits.size()));
  if (digits.empty() || (!rest.empty() && !rest.starts_with(';'))) throw not_valid_http("bad chunk");
  return digits;
}

}  // namespace

BodyGate::BodyGate(Connection& connection, const RequestHead& head)
    : connection_(connection),
      next_(head.is_chunked() ? Part::chunk_size : Part::none),
      passable_(head.body_bytes()),
      trailer_room_(limits::request_head_bytes_max) {}

long BodyGate::read(char* into, std::size_t size) {
  if (passable_ == 0) admit_next(size);
  if (passable_ == 0 || (connection_.input().empty() && !connection_.receive())) return -1;
  const std::size_t moved = connection_.input().copy(into, std::min(size, passable_));
  connection_.consume(moved);
  passable_ -= moved;
  return static_cast<long>(moved);
}

void BodyGate::admit_next(std::size_t wanted) try {
  if (next_ == Part::chunk_size) {
    const std::string_view line = await_line(connection_, limits::request_head_bytes_max);
    const bool is_last = checked_digits(line).find_first_not_of('0') == std::string_view::npos;
    passable_ = line.size();
    next_ = is_last ? Part::trailer : Part::chunk_data;
  } else if (next_ == Part::chunk_data) {
    // It never asks for more than the chunk has left. Given a byte less, it asks for the last one alone.
    passable_ = std::max<std::size_t>(wanted - 1, 1);
    if (wanted == 1) next_ = Part::chunk_end;
  } else if (next_ == Part::chunk_end) {
    passable_ = await_line(connection_, line_break_bytes).size();
    next_ = Part::chunk_size;
  } else if (next_ == Part::trailer) {
    passable_ = await_line(connection_, trailer_room_).size();
    trailer_room_ -= passable_;
    if (passable_ == line_break_bytes) next_ = Part::none;
  }
} catch (const Problem&) {
  next_ = Part::broken;
}

}  // namespace outboxd
