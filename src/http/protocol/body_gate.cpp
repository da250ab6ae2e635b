#include "http/protocol/body_gate.hpp"

#include <algorithm>
#include <charconv>

#include "base/text.hpp"
#include "model/limits.hpp"

namespace outboxd {
namespace {

constexpr std::size_t line_break_bytes = 2;

std::size_t size_in(std::string_view chunk_line) {
  std::int64_t size = 0;
  const auto [end, error] = std::from_chars(chunk_line.begin(), chunk_line.end(), size, 16);
  const std::string_view rest = trim({end, chunk_line.end()});
  if (error != std::errc() || chunk_line.starts_with('-') || (!rest.empty() && !rest.starts_with(';'))) {
    throw not_valid_http("bad chunk");
  }
  return static_cast<std::size_t>(size);
}

}  // namespace

BodyGate::BodyGate(Connection& connection, const RequestHead& head)
    : connection_(connection),
      next_(head.is_chunked() ? Part::chunk : Part::none),
      passable_(head.body_bytes()),
      trailer_room_(limits::request_head_bytes_max) {}

long BodyGate::read(char* into, std::size_t size) {
  if (passable_ == 0) admit_next();
  if (passable_ == 0 || (connection_.input().empty() && !connection_.receive())) return -1;
  const std::size_t moved = connection_.input().copy(into, std::min(size, passable_));
  connection_.consume(moved);
  passable_ -= moved;
  return static_cast<long>(moved);
}

void BodyGate::admit_next() try {
  if (next_ == Part::chunk) {
    const std::string_view line = await_line(connection_, limits::request_head_bytes_max);
    const std::size_t size = size_in(line);
    passable_ = line.size() + size;
    next_ = size > 0 ? Part::chunk_end : Part::trailer;
  } else if (next_ == Part::chunk_end) {
    passable_ = await_line(connection_, line_break_bytes).size();
    next_ = Part::chunk;
  } else if (next_ == Part::trailer) {
    passable_ = await_line(connection_, trailer_room_).size();
    trailer_room_ -= passable_;
    if (passable_ == line_break_bytes) next_ = Part::none;
  }
} catch (const Problem&) {
  next_ = Part::broken;
}

}  // namespace outboxd
