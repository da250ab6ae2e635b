#include "base/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <atomic>
#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace outboxd::log {
namespace {

std::atomic<Format> chosen_format = Format::text;

spdlog::logger& logger() {
  static spdlog::logger instance("outboxd", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  return instance;
}

spdlog::level::level_enum to_spdlog(Level level) {
  return static_cast<spdlog::level::level_enum>(spdlog::level::debug + static_cast<int>(level));
}

std::string as_json(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

void configure(Level least, Format format) {
  chosen_format = format;
  logger().set_level(to_spdlog(least));
  logger().set_pattern(format == Format::json ? R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","message":%v})"
                                              : "%Y-%m-%dT%H:%M:%S.%eZ %-7l %v",
                       spdlog::pattern_time_type::utc);
}

void write(Level level, fmt::string_view format, fmt::format_args arguments) {
  if (!logger().should_log(to_spdlog(level))) return;
  const std::string words = fmt::vformat(format, arguments);
  const std::string message = chosen_format == Format::json ? as_json(words) : printable(words);
  logger().log(to_spdlog(level), spdlog::string_view_t(message));
}

}  // namespace outboxd::log
