#include "delivery/queue/format.hpp"

#include <bit>
#include <tuple>

#include <xxhash.h>

#include "delivery/queue/key_store.hpp"

namespace outboxd {
namespace {

// The fields of each stored value, in their stored order.
auto fields(Owed& v) { return std::tie(v.group, v.at, v.bytes, v.delayed_from, v.subject); }
auto fields(Tally& v) {
  return std::tie(v.resume, v.newest, v.pending, v.pending_bytes, v.heads, v.delivered, v.held, v.delayed,
                  v.delayed_bytes, v.gate);
}
auto fields(QueueMeta& v) {
  return std::tie(v.format, v.cursor, v.reached, v.token_saved, v.token_offered, v.journal_last, v.commits);
}
auto fields(Head& v) {
  return std::tie(v.group, v.seq, v.attempts, v.tries, v.batch_max, v.due, v.sink_state, v.held_since, v.wake,
                  v.behind);
}
auto fields(Released& v) { return std::tie(v.group); }
auto fields(DeadLetter& v) {
  return std::tie(v.entry, v.through, v.group, v.attempts, v.last_error, v.dead_at, v.sink_state);
}
auto fields(Settled& v) { return std::tie(v.seq, v.discarded, v.drop, v.through); }
auto fields(Arrived& v) { return std::tie(v.entry); }
auto fields(DiscardedSpan& v) { return std::tie(v.first, v.last); }
auto fields(NoteChange& v) { return std::tie(v.key, v.value); }
auto fields(Change& v) { return std::tie(v.destination, v.what); }
auto fields(Attempt& v) { return std::tie(v.at, v.duration, v.verdict, v.counted, v.status, v.error, v.reply); }
auto fields(ReplyId& v) { return std::tie(v.entry, v.try_number); }
auto fields(KeptReply& v) { return std::tie(v.error, v.excerpt, v.subjects); }

/// Walks a value in either direction. `Stream` moves numbers and strings; the rest is made of those.
template <typename Stream, typename Value>
void transfer(Stream& stream, Value& value) {
  if constexpr (std::is_same_v<Value, std::int64_t> || std::is_same_v<Value, std::string>) {
    stream.move(value);
  } else if constexpr (std::is_integral_v<Value> || std::is_enum_v<Value>) {
    auto wide = static_cast<std::int64_t>(value);
    stream.move(wide);
    if constexpr (Stream::reads) value = static_cast<Value>(wide);
  } else if constexpr (
      requires { value.count(); } || requires { value.time_since_epoch(); }) {
    std::int64_t count = Duration(value - Value()).count();
    stream.move(count);
    if constexpr (Stream::reads) value = Value(Duration(count));
  } else if constexpr (requires { value.has_value(); }) {
    bool present = value.has_value();
    transfer(stream, present);
    if (present) transfer(stream, value ? *value : value.emplace());
  } else if constexpr (requires { value.resize(0); }) {
    std::size_t size = value.size();
    transfer(stream, size);
    // One by one, so that a damaged size runs out of bytes before it runs out of memory.
    for (std::size_t at = 0; at < size; ++at) transfer(stream, Stream::reads ? value.emplace_back() : value[at]);
  } else if constexpr (requires { value.index(); }) {
    std::size_t index = value.index();
    transfer(stream, index);
    [&]<std::size_t... Each>(std::index_sequence<Each...> /*all*/) {
      ((Each == index && Each != value.index() ? void(value.template emplace<Each>()) : void()), ...);
    }
    (std::make_index_sequence<std::variant_size_v<Value>>());
    std::visit([&](auto& alternative) { transfer(stream, alternative); }, value);
  } else {
    std::apply([&](auto&... field) { (transfer(stream, field), ...); }, fields(value));
  }
}

/// Numbers take seven bits a byte, low bits first; a string is its length and its bytes.
struct Output {
  static constexpr bool reads = false;
  std::string bytes;

  void move(std::int64_t number) {
    auto rest = static_cast<std::uint64_t>(number);
    for (; rest >= 0x80; rest >>= 7) bytes += static_cast<char>(rest | 0x80);
    bytes += static_cast<char>(rest);
  }

  void move(const std::string& text) {
    move(std::ssize(text));
    bytes += text;
  }
};

struct Input {
  static constexpr bool reads = true;
  std::string_view bytes;

  std::string_view take(std::size_t count) {
    if (count > bytes.size()) {
      throw QueueFailure(code::storage_error, "The queue holds a value that is cut short", true);
    }
    return std::exchange(bytes, bytes.substr(count)).substr(0, count);
  }

  void move(std::int64_t& number) {
    std::uint64_t bits = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = static_cast<unsigned char>(take(1)[0]);
      bits |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) break;
    }
    number = static_cast<std::int64_t>(bits);
  }

  void move(std::string& text) {
    std::int64_t size = 0;
    move(size);
    text = take(static_cast<std::size_t>(size));
  }
};

/// In a key, a smaller number is its own byte. A larger one is this plus its length less one, and then its bytes.
constexpr unsigned long_number = 0xF8;
constexpr std::size_t name_hash_bytes = 5;

void append_bytes(std::string& key, std::uint64_t number, std::size_t count) {
  while (count-- > 0) key += static_cast<char>(number >> (8 * count));
}

template <typename... Numbers>
std::string followed_by(std::string key, Numbers... numbers) {
  for (const auto number : {static_cast<std::uint64_t>(numbers)...}) {
    const std::size_t count = number < long_number ? 0 : (std::bit_width(number) + 7) / 8;
    key += static_cast<char>(count == 0 ? number : long_number + count - 1);
    append_bytes(key, number, count);
  }
  return key;
}

std::int64_t take_key_number(Input& key) {
  const auto first = static_cast<unsigned char>(key.take(1)[0]);
  if (first < long_number) return first;
  std::uint64_t number = 0;
  for (const char byte : key.take(first - long_number + 1)) number = number << 8 | static_cast<unsigned char>(byte);
  return static_cast<std::int64_t>(number);
}

}  // namespace

SubjectMark mark_of(std::string_view subject) {
  return SubjectMark{static_cast<std::uint32_t>(XXH3_64bits(subject.data(), subject.size()))};
}

std::string key::start(char table, DestinationId destination) { return followed_by({table}, destination); }
std::string key::attempt(Seq entry, DestinationId destination, int slot) {
  return followed_by("a", entry, destination, slot);
}
std::string key::reply(DestinationId destination, ReplyId id) {
  return followed_by("r", id.entry, destination, id.try_number);
}
std::string key::head(DestinationId destination, std::string_view group) {
  return start('h', destination).append(group);
}
std::string key::journal(std::int64_t number) { return followed_by("j", number); }
std::string key::by_age(DestinationId destination, Seq seq) { return followed_by("o", destination, seq); }
std::string key::by_time(char table, DestinationId destination, Instant time, Seq seq) {
  return followed_by({table}, destination, millis(time), seq);
}

std::string key::by_name(char table, DestinationId destination, std::string_view name, Seq seq) {
  std::string key = start(table, destination);
  key += name.empty() ? '\0' : name.front();
  append_bytes(key, XXH3_64bits(name.data(), name.size()), name_hash_bytes);
  return followed_by(std::move(key), seq);
}

std::array<std::int64_t, 3> key::numbers_of(std::string_view key) {
  Input rest{key.substr(1)};
  std::array<std::int64_t, 3> numbers{};
  for (std::int64_t& number : numbers) number = rest.bytes.empty() ? 0 : take_key_number(rest);
  return numbers;
}

Seq key::seq_after_name(std::string_view key) {
  Input rest{key.substr(1)};
  take_key_number(rest);
  rest.take(1 + name_hash_bytes);
  return Seq{take_key_number(rest)};
}

template <typename Value>
std::string encode(const Value& value) {
  Output output;
  transfer(output, const_cast<Value&>(value));
  return std::move(output.bytes);
}

template <typename Value>
Value decode(std::string_view bytes) {
  Input input{bytes};
  Value value;
  transfer(input, value);
  return value;
}

template std::string encode(const Owed&);
template std::string encode(const Tally&);
template std::string encode(const QueueMeta&);
template std::string encode(const Head&);
template std::string encode(const Change&);
template std::string encode(const Attempt&);
template std::string encode(const KeptReply&);
template Owed decode(std::string_view);
template Tally decode(std::string_view);
template QueueMeta decode(std::string_view);
template Head decode(std::string_view);
template Change decode(std::string_view);
template Attempt decode(std::string_view);
template KeptReply decode(std::string_view);

}  // namespace outboxd
