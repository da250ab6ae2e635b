#include "files/decoder.hpp"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/text.hpp"
#include "http/call.hpp"

namespace outboxd {
namespace {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

}  // namespace

Decoder::Decoder(std::string charset, RowReader& reader) : charset_(std::move(charset)), reader_(reader) {
  if (charset_.empty()) return;
  iconv_t converter = iconv_open("UTF-8", charset_.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    throw invalid_parameter("charset", "is " + quote(charset_) + ", which is not an encoding that `iconv -l` lists");
  }
  converter_.reset(converter, iconv_close);
}

void Decoder::refuse_spreadsheet(std::string_view bytes) {
  constexpr std::size_t signature_bytes = 4;
  signature_ += bytes.substr(0, signature_bytes - signature_.size());
  if (signature_ == "PK\x03\x04") {
    throw LineFault(1, "This is an .xlsx or .ods spreadsheet, or another zip archive", spreadsheet_hint);
  }
  if (signature_ == "\xD0\xCF\x11\xE0") {
    throw LineFault(1, "This is an .xls spreadsheet, or an .xlsx one with a password", spreadsheet_hint);
  }
}

void Decoder::feed(std::string_view bytes) {
  refuse_spreadsheet(bytes);
  if (!converter_) {
    pass(bytes);
    return;
  }
  unconverted_ += bytes;
  char* in = unconverted_.data();
  std::size_t in_left = unconverted_.size();
  for (int error = E2BIG; error == E2BIG;) {
    std::array<char, 16 * kib> buffer;
    char* out = buffer.data();
    std::size_t out_left = buffer.size();
    error = iconv(converter_.get(), &in, &in_left, &out, &out_left) == static_cast<std::size_t>(-1) ? errno : 0;
    const std::string_view text(buffer.data(), buffer.size() - out_left);
    line_ += std::ranges::count(text, '\n');
    pass(text);
    if (error == EILSEQ) throw not_in_charset();
  }
  unconverted_.erase(0, unconverted_.size() - in_left);
}

void Decoder::finish() {
  if (!unconverted_.empty()) throw not_in_charset();
  if (converter_) {
    // Some encodings hold a letter back, in case an accent follows it.
    std::array<char, 64> buffer{};
    char* out = buffer.data();
    std::size_t out_left = buffer.size();
    iconv(converter_.get(), nullptr, nullptr, &out, &out_left);
    pass({buffer.data(), buffer.size() - out_left});
  }
  if (!past_head_) reader_.feed(head_);
  reader_.finish();
}

void Decoder::pass(std::string_view text) {
  if (!past_head_) {
    text = head_.append(text);
    if (text.size() < byte_order_mark.size()) return;
    if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
    past_head_ = true;
  }
  reader_.feed(text);
}

LineFault Decoder::not_in_charset() const { return {line_, "This is not valid " + quote(charset_), charset_hint}; }

}  // namespace outboxd
