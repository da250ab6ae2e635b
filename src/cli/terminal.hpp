#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "json/view.hpp"

namespace outboxd {

/// Writes to standard output at once. Throws if it cannot, and ends the program quietly if the reader has gone.
void print_out(std::string_view text);

/// A value from the server, safe to print; `-` for null.
std::string shown(JsonView value);
/// A number of seconds, as in `2h 5m`.
std::string shown_age(JsonView seconds);
/// Lines up rows in columns. Every cell is made printable, and cut short if it is very long.
class Table {
 public:
  void add(const std::vector<std::string>& cells);
  void print() const;

 private:
  std::vector<std::vector<std::string>> rows_;
};

/// One line on standard error that is drawn over, and wiped at the end. It draws nothing unless that is a terminal.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ~ProgressBar();

  bool is_visible() const { return is_visible_; }
  /// `total` is zero where it is not known. `amount` says `done` in words.
  void draw(std::string_view step, std::int64_t done, std::int64_t total, std::string_view amount);

 private:
  bool is_visible_;
  std::string line_;
};

}  // namespace outboxd
