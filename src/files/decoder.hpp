#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "files/rows.hpp"

namespace outboxd {

/// Hands a file's bytes to its reader as UTF-8 with no byte order mark. No encoding is ever guessed.
class Decoder {
 public:
  /// Throws a `Problem` if `charset` is neither empty nor known.
  Decoder(std::string charset, RowReader& reader);

  void feed(std::string_view bytes);
  void finish();

 private:
  void refuse_spreadsheet(std::string_view bytes);
  void pass(std::string_view text);
  LineFault not_in_charset() const;

  std::string charset_;
  RowReader& reader_;
  std::shared_ptr<void> converter_;
  /// The start of a character whose end has not come yet.
  std::string unconverted_;
  /// The file's first few bytes, as they came.
  std::string signature_;
  std::string head_;
  bool past_head_ = false;
  std::int64_t line_ = 1;
};

}  // namespace outboxd
