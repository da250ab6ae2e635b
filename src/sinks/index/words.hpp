#pragma once

#include <functional>
#include <string_view>

#include "base/sqlite.hpp"

namespace outboxd {

struct Word {
  /// In lower case and without accents. Valid during the visit.
  std::string_view folded;
  /// Where it lies in the text, in bytes.
  std::size_t begin;
  std::size_t end;
  /// One character of a script that is written without spaces, such as Chinese.
  bool unspaced = false;
};

/// Splits UTF-8 into words, for FTS5 and for us alike. Changing what it gives needs a new format number for the file,
/// because a document is taken out of FTS5 by naming its words again.
class Words {
 public:
  /// Returns false to stop.
  using Visit = std::function<bool(const Word&)>;

  /// Becomes the connection's tokenizer `outboxd`, and is owned by the connection.
  static const Words& install(Database& database);

  virtual ~Words() = default;
  virtual void split(std::string_view text, const Visit& visit) const = 0;
};

}  // namespace outboxd
