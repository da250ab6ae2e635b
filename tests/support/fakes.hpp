#pragma once

#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <random>
#include <string>

#include "base/clock.hpp"
#include "base/expect.hpp"
#include "base/files.hpp"
#include "base/random.hpp"

namespace outboxd::test {

/// Stands still until it is moved.
class FakeClock final : public Clock {
 public:
  Duration steady() const override { return steady_; }
  WallTime wall() const override { return WallTime(wall_origin_.load() + steady()); }

  void advance(Duration duration) { steady_ = steady() + duration; }
  /// As someone setting the calendar: steady time does not move.
  void jump_wall(Duration duration) { wall_origin_ = wall_origin_.load() + duration; }

 private:
  std::atomic<Duration> steady_{};
  std::atomic<Duration> wall_origin_{Duration(1'805'016'413'120)};
};

class SeededRandom final : public Random {
 public:
  explicit SeededRandom(std::uint64_t seed = 1) : engine_(seed) {}

  std::uint64_t next() override {
    const std::lock_guard lock(mutex_);
    return engine_();
  }

 private:
  std::mutex mutex_;
  std::mt19937_64 engine_;
};

class TempFolder {
 public:
  TempFolder() { expect(mkdtemp(path_.data()) != nullptr, "a scratch folder can be made"); }
  TempFolder(const TempFolder&) = delete;
  ~TempFolder() { remove_path(path_); }

  const std::string& path() const { return path_; }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / "outboxd-test-XXXXXX";
};

inline std::string repeated(std::string_view text, int times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

/// The code of the `Problem` that `action` throws, or "none".
template <typename Action>
std::string problem_code(Action action) {
  try {
    action();
    return "none";
  } catch (const Problem& problem) {
    return std::string(problem.code.name);
  }
}

}  // namespace outboxd::test
