// Damage to any file and any table, a repair that dies, and the reckoning: all is mended, or listed as lost.
#include <filesystem>

#include "repair/inspection.hpp"
#include "repair/salvage.hpp"
#include "sqlite/draft_file.hpp"
#include "unit/simulation/harms.hpp"
#include "unit/simulation/restoring.hpp"

namespace outboxd::test {
namespace {

namespace fs = std::filesystem;

class Damages final : public Part {
 public:
  using Part::Part;

  std::vector<Action> actions() override {
    return {{"harm a table", 6, [this] { harm_a_table(harm_table); }},
            {"harm a counter", 1, [this] { harm_a_table(harm_counter); }},
            {"harm a unique rule", 1, [this] { harm_a_unique_rule(); }},
            {"harm a file", 3, [this] { harm_a_file(); }},
            {"let a repair die", 1, [this] { let_a_repair_die(); }},
            {"repair", 25, [this] { repair(); }},
            {"scrub", 3, [this] { scrub(); }},
            {"reckon", 30, [this] { reckon(); }}};
  }

  bool rescue() override {
    const bool is_saved =
        !restore_box(world_, {{.source = box_.folder.path, .salvages = true}, [&] { return world_.books; }});
    if (is_saved) check_sound(*open_to_inspect(box_.folder));
    return is_saved;
  }

  void judge() override {
    check_sound(*box_.store->readers().open_another());
    const bool has_losses = !losses().empty();
    world_.journal.demand(box_.has_alert("data_lost") == has_losses, "data_lost does not match the list of losses");
    world_.journal.demand(world_.memory.has_been_harmed || box_.count("SELECT count(*) FROM damage") == 0,
                          "damage is listed, and there was none");
  }

 private:
  void begin_doubt(const std::string& harm) {
    world_.journal.note("{}", harm);
    world_.books.doubt.begin();
    world_.memory.has_been_harmed = true;
    ++world_.memory.upsets;
    box_.disk.sync();
    world_.calendar.forget();
  }

  /// One harm at a time: a second could take the only trace of the first.
  bool may_harm() const { return !world_.is_in_doubt() && !box_.is_full(); }

  void empty_the_log() {
    box_.store->writer().write([](Transaction& transaction) { transaction.shrink_log_afterwards(); });
  }

  void harm_a_table(std::string (*harm)(Dice&, const std::string&)) {
    if (!may_harm()) return;
    const bool is_running = dice_.one_in(2);
    is_running ? empty_the_log() : world_.stop(Rig::Stop::clean);
    begin_doubt(harm(dice_, box_.folder.database()));
    if (!is_running) world_.start();
  }

  void harm_a_unique_rule() {
    harm_a_table(harm_unique_key);
    world_.act("duplicate");
  }

  void harm_a_file() {
    if (!may_harm()) return;
    const std::string log = box_.folder.database() + "-wal";
    const std::string path = dice_.one_of<std::string>(
        {box_.folder.database(), box_.folder.database(), log, log, box_.folder.queue(), box_.folder.path});
    // The log's index is memory that running processes share, and RocksDB changes its files in the background.
    const bool is_running = !fs::is_directory(path) && dice_.one_in(3);
    if (!is_running) world_.stop(dice_.one_in(2) ? Rig::Stop::clean : Rig::Stop::kill);
    const std::string victim = fs::is_directory(path) ? any_file_in(path) : path;
    const std::int64_t bytes = file_bytes(victim);
    const std::string harm = harm_file(dice_, victim);
    begin_doubt(harm);
    constexpr int log_header_bytes = 32;
    if (victim == log && harm.starts_with("cut") && bytes > 0 && file_bytes(log) < log_header_bytes) {
      world_.books.doubt.add_loss({harm + ", which leaves no trace"}, seq_max);
    }
    if (!is_running) return world_.start();
    if (victim != log && path_exists(victim)) return;
    // Only a clean stop saves what a box wrote to a log that is not sound, as its alert says.
    for (int step = 0; step < 4; ++step) world_.act(dice_.one_of({"put", "wait"}));
    world_.restart(Rig::Stop::clean);
  }

  std::string any_file_in(const std::string& folder) {
    std::set<std::string> files{box_.folder.database()};
    for (const auto& entry : fs::directory_iterator(folder)) {
      if (entry.is_regular_file()) files.insert(entry.path());
    }
    return dice_.among(files);
  }

  /// It has written the new file, and not yet put it in the old one's place.
  void let_a_repair_die() {
    if (!may_harm()) return;
    world_.stop(Rig::Stop::kill);
    DraftFile draft(box_.folder.database() + ".salvaged");
    salvage(PageFile(box_.folder.database()), draft.path(), {}, box_.clock.wall());
    draft.give_name();
    world_.journal.note("a repair dies");
    world_.memory.has_been_harmed = true;
    dice_.one_in(2) ? world_.start() : world_.act("restore a backup");
  }

  void repair() {
    if (!world_.is_in_doubt()) return;
    world_.journal.note("repair");
    box_.engine->repair();
  }

  void scrub() {
    world_.journal.note("scrub");
    box_.engine->begin_scrub();
    world_.finish([&] {
      box_.engine->scrub();
      return box_.engine->is_scrubbing() ? 0ms : 1ms;
    });
  }

  void reckon() {
    if (!world_.is_in_doubt()) return;
    world_.journal.note("the reckoning");
    box_.make_room();
    if (dice_.one_in(2) || !let_the_box_mend()) {
      world_.restart(Rig::Stop::clean);
      world_.journal.demand(let_the_box_mend(), "the damage is never mended: {}",
                            box_.store->damage_signs().describe());
    }
    try {
      check_sound(*box_.store->readers().open_another());
      compare_all();
    } catch (const Problem& problem) {
      world_.journal.demand(false, "after its repair, the box fails: {}", problem.what());
    }
    const auto debt = world_.books.doubt.reckon();
    world_.journal.demand(!debt, "no loss is listed, but {}", debt.value_or(""));
    world_.books.doubted_through = world_.books.known.highest_seq;
    world_.books.may_skip_numbers = true;
    world_.calendar.forget();
    ++world_.memory.upsets;
    if (dice_.one_in(2)) return;
    world_.journal.note("clear the losses");
    box_.store->writer().write([](Transaction& transaction) { clear_damage(transaction.database()); });
  }

  /// Returns whether a whole scrub has then found nothing.
  bool let_the_box_mend() {
    const DamageSigns& signs = box_.store->damage_signs();
    for (int round = 0; round < 4; ++round) {
      box_.dispatcher().try_again_now();
      world_.attempt([&] { box_.run_until_idle(); });
      scrub();
      world_.attempt([&] { box_.engine->keep_house(); });
      if (!signs.pending() && !box_.status().deliveries_stopped && (round > 0 || signs.describe().empty())) return true;
      // Past the pause between two looks.
      if (round > 0) box_.clock.advance(10min);
      world_.attempt([&] { box_.engine->repair(); });
    }
    return false;
  }

  void compare_all() {
    world_.read_outbox();
    const std::vector<Damage> listed = losses();
    world_.journal.demand(box_.has_alert("data_lost") == !listed.empty(), "data_lost does not match the list");
    world_.is_reckoning = true;
    for (const auto& part : world_.parts) part->compare();
    world_.is_reckoning = false;
    for (const Damage& loss : listed) {
      world_.journal.note("listed: {}", loss.detail);
      // A unique rule is never off, so owning up to duplicates excuses none.
      if (loss.detail.find("share their values") != std::string::npos) continue;
      world_.books.doubt.add_loss(loss, world_.memory.highest_seq);
    }
  }

  std::vector<Damage> losses() {
    std::vector<Damage> lines;
    scan_damage(*box_.database(), 0, [&](Damage line) {
      if (line.lost) lines.push_back(std::move(line));
      return true;
    });
    return lines;
  }

  void check_sound(Database& database) {
    const Survey found = survey(database);
    if (!found.findings.empty()) world_.journal.demand(false, "damage is left: {}", found.findings.front());
  }

  Dice& dice_ = world_.dice;
  Box& box_ = world_.box;
};

const Joins<Damages> damages("damage");

}  // namespace
}  // namespace outboxd::test
