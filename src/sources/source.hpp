#pragma once

#include "sources/source_kind.hpp"

namespace outboxd {

/// A source's settings.
struct Source {
  std::string name;
  /// Null only where the stored settings name none that is known.
  const SourceKind* kind = nullptr;
  /// The kind's fields, secrets included.
  JsonText fields = JsonText::trusted("{}");

  /// Throws a `Problem` that names the field at fault. Masked and left-out secrets are taken from `stored`.
  static Source read(std::string name, JsonView spec, const SourceKinds& kinds,
                     JsonView stored = JsonView::trusted("{}"));

  std::string_view kind_name() const { return kind != nullptr ? kind->traits().name : "unknown"; }
  /// Every field, with its default filled in. `read` takes it back.
  JsonText spec() const { return spec_with(fields); }
  JsonText masked_spec() const;

 private:
  JsonText spec_with(const JsonText& own_fields) const;
};

/// Null if `spec` names none of them.
const SourceKind* find_source_kind(JsonView spec, const SourceKinds& kinds);

}  // namespace outboxd
