// Backups, by hand and by the schedule, and restores of them and of the data folder.
#include "backup/backups.hpp"

#include <filesystem>

#include "backup/backup.hpp"
#include "support/harm.hpp"
#include "unit/simulation/harms.hpp"
#include "unit/simulation/restoring.hpp"

namespace outboxd::test {
namespace {

namespace fs = std::filesystem;

class Copies final : public Part {
 public:
  using Part::Part;

  std::vector<Action> actions() override {
    return {{"back up", 4, [this] { back_up(); }},
            {"tend backups", 5, [this] { tend(); }},
            {"check erased copies", 3, [this] { check_erased_copies(); }},
            {"harm a backup", 1, [this] { harm(); }},
            {"restore a backup", 5, [this] { restore_a_backup(); }},
            {"move the database", 1, [this] { move(); }}};
  }

  void on_start() override {
    schedule_.emplace(*box_.store, box_.engine->saver(), box_.engine->alerts(), BackupSettings{.every = 1s, .keep = 3});
  }

  void before_stop(Rig::Stop /*how*/) override { schedule_.reset(); }

  bool rescue() override { return world_.dice.one_in(2) && restore_any(); }

 private:
  struct Copy {
    std::string path;
    Books books;
    bool is_harmed = false;
  };

  void keep(const std::string& path) {
    world_.journal.note("backup {} is made", copies_.size());
    copies_.push_back({path, world_.books});
    copies_.back().books.doubt.forget_debts();
  }

  void back_up() {
    DraftFile draft(world_.new_path());
    const std::string path = world_.new_path();
    // Losses that nobody has cleared count as damage.
    const bool allows_damage =
        world_.is_in_doubt() ? world_.dice.one_in(2) : box_.has_alert("storage_damaged") || box_.has_alert("data_lost");
    write_backup(*box_.store->readers().open_another(), draft,
                 {box_.folder, 0, [] { return false; }, allows_damage, box_.clock.wall()});
    draft.give_name(path);
    keep(path);
  }

  void tend() {
    world_.attempt([&] { box_.engine->keep_house(); });
    world_.attempt([&] { schedule_->run_once(); });
    std::error_code absent;
    for (const auto& file : fs::directory_iterator(box_.folder.path + "/backups", absent)) {
      if (file.path().extension() == ".db" && std::ranges::count(copies_, file.path().string(), &Copy::path) == 0) {
        keep(file.path());
      }
    }
  }

  /// Each copy in the data folder that holds an erased record is named.
  void check_erased_copies() {
    if (world_.is_in_doubt()) return;
    const auto named = schedule_->erased_copies();
    for (const auto& file : fs::recursive_directory_iterator(box_.folder.path)) {
      const std::string path = fs::relative(file.path(), box_.folder.path);
      if (!file.is_regular_file() || !is_in_a_copy(path)) continue;
      if (std::ranges::any_of(named, [&](const ErasedCopy& copy) { return path.starts_with(copy.path); })) continue;
      const Written* erased = world_.books.erased_in(read_file(file.path()));
      if (erased == nullptr) continue;
      world_.claim(false, Stake::anything({}), "{} holds the erased {}, and is not named", path, erased->subject);
    }
  }

  void harm() {
    if (copies_.empty()) return;
    Copy& copy = world_.dice.among(copies_);
    if (!path_exists(copy.path) || copy.books.doubt.holds()) return;
    const std::string harm =
        world_.dice.one_in(2) ? harm_table(world_.dice, copy.path) : harm_file(world_.dice, copy.path);
    world_.journal.note("in backup {}: {}", &copy - copies_.data(), harm);
    copy.books.doubt.begin();
    copy.is_harmed = world_.memory.has_been_harmed = true;
  }

  /// The box may be stopped already.
  void restore_a_backup() {
    if (box_.is_running() && copies_.empty()) return;
    if (box_.is_running()) world_.stop(world_.any_stop());
    restore_any();
    world_.start();
  }

  bool restore_any() {
    if (copies_.empty()) return false;
    const Copy& copy = world_.dice.among(copies_);
    if (!path_exists(copy.path)) return false;
    world_.journal.note("from backup {}", &copy - copies_.data());
    Source source{{.source = copy.path}, [&] { return copy.books; }};
    const auto refusal = restore_box(world_, source);
    if (!refusal) return true;
    world_.journal.demand(copy.is_harmed, "a sound backup was refused: {}", refusal->what());
    source.request.salvages = true;
    return !restore_box(world_, source);
  }

  /// Of the database alone.
  void move() {
    world_.stop(Rig::Stop::kill);
    const auto refusal = restore_box(world_, {{.source = box_.folder.path}, [&] { return world_.books; }});
    if (refusal) world_.journal.demand(world_.is_in_doubt(), "a sound folder was refused: {}", refusal->what());
    world_.start();
  }

  Box& box_ = world_.box;
  std::optional<Backups> schedule_;
  std::vector<Copy> copies_;
};

const Joins<Copies> copies("backups");

}  // namespace
}  // namespace outboxd::test
