#include "sources/outboxd/position.hpp"

#include "json/fields.hpp"
#include "json/writer.hpp"

namespace outboxd::follow {

Position Position::parse(const std::string& text) {
  if (text.empty()) return {};
  const JsonText json = JsonText::parse(text);
  Fields fields(json.view());
  return {.box = fields.required_string("box"),
          .collections = fields.strings("collections").value_or(std::vector<std::string>()),
          .where = fields.string("where").value_or(""),
          .cursor = fields.string("cursor").value_or(""),
          .seq = Seq{fields.integer("seq", 0, number(seq_max)).value_or(0)},
          .epoch = fields.string("epoch").value_or("")};
}

std::string Position::text() const {
  JsonWriter out;
  out.begin_object().field("box", box).field("collections", collections).field("where", where);
  return out.field("cursor", cursor).field("seq", seq).field("epoch", epoch).end_object().take();
}

}  // namespace outboxd::follow
