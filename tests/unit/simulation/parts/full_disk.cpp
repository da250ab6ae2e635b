// The disk fills up, or comes below its floor. What may be refused meanwhile is for the application to judge.
#include <filesystem>

#include "unit/simulation/world.hpp"

namespace outboxd::test {
namespace {

namespace fs = std::filesystem;

class FullDisk final : public Part {
 public:
  using Part::Part;

  std::vector<Action> actions() override {
    return {{"fill the disk", 3, [this] { fill(); }},
            {"sink below the floor", 3, [this] { sink_below_floor(); }},
            {"make room", 25, [this] { heal(); }}};
  }

  void heal() override {
    if (box_.is_full() || box_.measure_free) world_.journal.note("the disk has room");
    box_.make_room();
  }

 private:
  void fill() {
    const auto which = world_.dice.below(3);
    world_.journal.note("the disk is full, for {}", which == 0 ? "SQLite" : which == 1 ? "the queue" : "both");
    box_.set_full(which != 1, which != 0);
    ++world_.memory.upsets;
  }

  /// By so little that the room of one backup would do.
  void sink_below_floor() {
    if (backups().count == 1 && !box_.has_lacked_room) {
      box_.clock.advance(2s);
      world_.act("tend backups");
    }
    world_.journal.note("the disk is below its floor");
    const std::int64_t room = box_.store->disk().floor_bytes() - 1 + backups().bytes;
    box_.measure_free = [this, room] { return room - backups().bytes; };
    box_.has_lacked_room = true;
    if (world_.is_in_doubt() || box_.is_full()) return;
    world_.act(world_.dice.one_of({"change", "withdraw"}));
    world_.act("keep house");
    world_.journal.demand(!box_.store->disk().below_floor() || backups().count <= 1,
                          "writes are refused while old backups take the room");
  }

  struct Files {
    int count = 0;
    std::int64_t bytes = 0;
  };

  /// The sound ones in the data folder.
  Files backups() const {
    Files files;
    std::error_code absent;
    for (const auto& file : fs::directory_iterator(box_.folder.path + "/backups", absent)) {
      files.count += file.path().string().ends_with("Z.db") ? 1 : 0;
      files.bytes += file_bytes(file.path());
    }
    return files;
  }

  Box& box_ = world_.box;
};

const Joins<FullDisk> full_disk("disk");

}  // namespace
}  // namespace outboxd::test
