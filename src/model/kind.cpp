#include "model/kind.hpp"

#include "model/destination.hpp"

namespace outboxd {

bool may_end_waits(const Destination& before, const Destination& after) {
  const auto differs = [&](FieldRole role) {
    return differs_in(role, after.traits().fields, before.fields.view(), after.fields.view());
  };
  return differs(FieldRole::address) || differs(FieldRole::credential) || differs(FieldRole::limit);
}

JsonText SinkContext::settings() const { return destination.fields; }

void Kind::read_fields(Fields& fields, JsonWriter& out) const {
  out.members_of(complete(read_declared(traits().fields, fields), fields).view());
}

}  // namespace outboxd
