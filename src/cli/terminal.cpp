#include "cli/terminal.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/files.hpp"
#include "base/text.hpp"

namespace outboxd {
namespace {

constexpr std::size_t cell_bytes_max = 300;
constexpr std::int64_t bar_width = 24;
constexpr const char* wipe_line = "\r\033[K";

std::size_t characters_in(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; }));
}

}  // namespace

void print_out(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) return;
  const int error = errno;
  if (error == EPIPE) {
    (void)std::signal(SIGPIPE, SIG_DFL);
    (void)std::raise(SIGPIPE);
  }
  throw storage_problem("write to standard output", error);
}

std::string shown(JsonView value) { return value.is(JsonType::null) ? "-" : printable(value.string()); }

std::string shown_age(JsonView seconds) {
  const std::int64_t whole = parse_integer(split(seconds.text(), '.').front()).value_or(0);
  if (whole < 60) return fmt::format("{}s", whole);
  if (whole < 3600) return fmt::format("{}m {}s", whole / 60, whole % 60);
  if (whole < 86400) return fmt::format("{}h {}m", whole / 3600, whole % 3600 / 60);
  return fmt::format("{}d {}h", whole / 86400, whole % 86400 / 3600);
}

void Table::add(const std::vector<std::string>& cells) {
  auto& row = rows_.emplace_back();
  for (const std::string& cell : cells) {
    row.push_back(printable(clip(cell, cell_bytes_max)) + (cell.size() > cell_bytes_max ? "…" : ""));
  }
}

void Table::print() const {
  std::vector<std::size_t> widths;
  for (const auto& row : rows_) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t at = 0; at < row.size(); ++at) widths[at] = std::max(widths[at], characters_in(row[at]));
  }
  std::string text;
  for (const auto& row : rows_) {
    for (std::size_t at = 0; at < row.size(); ++at) {
      text += row[at];
      if (at + 1 < row.size()) text.append(widths[at] + 2 - characters_in(row[at]), ' ');
    }
    text += '\n';
  }
  print_out(text);
}

ProgressBar::ProgressBar() : is_visible_(isatty(STDERR_FILENO) == 1) {}

ProgressBar::~ProgressBar() {
  if (!line_.empty()) (void)std::fputs(wipe_line, stderr);
}

void ProgressBar::draw(std::string_view step, std::int64_t done, std::int64_t total, std::string_view amount) {
  if (!is_visible_) return;
  std::string line(step);
  if (total > 0) {
    done = std::min(done, total);
    const std::string filled(static_cast<std::size_t>(bar_width * done / total), '#');
    line += fmt::format(" [{:.<{}}] {:3}%", filled, bar_width, 100 * done / total);
  }
  line.append("  ").append(amount);
  if (line == line_) return;
  line_ = line;
  (void)std::fputs((wipe_line + line).c_str(), stderr);
}

}  // namespace outboxd
