#include "sources/source.hpp"

#include "base/text.hpp"
#include "model/secrets.hpp"

namespace outboxd {

const SourceKind* find_source_kind(JsonView spec, const SourceKinds& kinds) {
  for (const auto& kind : kinds) {
    if (kind->traits().name == spec["kind"].string()) return kind.get();
  }
  return nullptr;
}

Source Source::read(std::string name, JsonView spec, const SourceKinds& kinds, JsonView stored) {
  check_name("source", name);
  const Fields given(spec);
  const SourceKind* kind = find_source_kind(spec, kinds);
  if (kind == nullptr) {
    std::vector<std::string_view> known;
    for (const auto& each : kinds) known.push_back(each->traits().name);
    throw given.invalid("kind", "must be one of: " + join(known, ", "));
  }
  const JsonText whole = restore_secrets(kind->traits(), spec, stored);
  Fields fields(whole.view());
  // Replies add all but the first, and what a reply gave can be PUT back.
  for (const char* passed_over : {"kind", "name", "managed_by", "status"}) fields.any(passed_over);
  Source source{std::move(name), kind, read_declared(kind->traits().fields, fields)};
  fields.refuse_unknown();
  kind->check(source.fields.view(), fields);
  return source;
}

JsonText Source::masked_spec() const {
  return spec_with(kind != nullptr ? mask_secrets(kind->traits(), fields.view()) : fields);
}

JsonText Source::spec_with(const JsonText& own_fields) const {
  return JsonWriter().begin_object().field("kind", kind_name()).members_of(own_fields.view()).end_object().take_json();
}

}  // namespace outboxd
