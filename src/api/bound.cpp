#include "api/bound.hpp"

namespace outboxd {

Bound::Bound(Fields& fields, const std::function<std::int64_t()>& now) {
  const auto given = fields.any("through");
  if (!given) return;
  if (given->is(JsonType::number)) {
    last_ = fields.integer("through", 0, number(seq_max));
  } else if (given->is(JsonType::string) && given->string() == "now") {
    last_ = now();
  } else {
    throw fields.invalid("through", R"(must be "now", or the number that a dry run gave)");
  }
}

void Bound::write(JsonWriter& out) const {
  if (last_) out.field("through", *last_);
}

Reply Bound::reply(std::string_view name, std::int64_t count) const {
  JsonWriter out;
  write(out.begin_object().field(name, count));
  return {.body = out.end_object().take()};
}

}  // namespace outboxd
