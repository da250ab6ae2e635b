// Each seed runs a box, harms one of its files, and holds what follows against what was acknowledged.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "backup/backup.hpp"
#include "backup/restore.hpp"
#include "base/text.hpp"
#include "repair/inspection.hpp"
#include "store/tables/records.hpp"
#include "support/catch.hpp"
#include "support/harm.hpp"
#include "support/rig.hpp"
#include "writes/writes.hpp"

namespace outboxd::test {
namespace {

namespace fs = std::filesystem;
using Stop = Rig::Stop;

struct Acknowledged {
  std::string id;
  std::string subject;
  /// Empty for a deletion.
  std::string data;
};

class Ordeal {
 public:
  explicit Ordeal(std::uint64_t seed)
      : dice_(seed), rig_({.retention = {.events_bytes = one_in(3) ? 8 * kib : gib}}, one_in(4), seed) {}

  /// Returns how it ended, in a word.
  std::string run() {
    live();
    const std::string victim = choose_victim();
    const bool is_backup = victim == backup_;
    // The log's index is memory that running processes share.
    const auto state = is_backup || victim.ends_with("-shm") ? 1 + roll(2) : roll(3);
    if (state == 1) rig_.stop(Stop::clean);
    if (state == 2) rig_.stop_as_it_is();
    const std::string harm = do_harm(victim);
    INFO((std::array{"running", "stopped", "killed"}.at(state)) << (paused_ ? ", paused: " : ": ") << harm);
    if (state == 0) go_on_running();
    std::string ending = is_backup ? restore_backup() : start();
    if (ending == "refused" && !salvage(is_backup ? backup_ : rig_.folder.path)) return ending;

    deliver_everything();
    const bool lost = judge();
    return ending == "started" ? (lost ? "alerted" : "whole") : ending;
  }

 private:
  std::uint64_t roll(std::uint64_t sides) { return dice_.next() % sides; }
  bool one_in(std::uint64_t sides) { return roll(sides) == 0; }

  void write_some(std::uint64_t count) {
    for (; count > 0; --count) {
      const RecordKey key{one_in(3) ? "notes" : "orders", fmt::format("r{}", roll(60))};
      const JsonText data =
          json_object("text", std::to_string(dice_.next()) + std::string(one_in(15) ? roll(9000) : roll(200), 'x'));
      const bool removes = one_in(12) && latest_.contains(key.subject());
      const Op op{.verb = removes ? Op::Verb::remove : Op::Verb::put, .key = key, .data = data.view()};
      problem_code([&] {
        const Receipt receipt = write(rig_.store->writer(), {.ops = {op}}).front();
        acknowledged_[receipt.seq] = {receipt.event_id.value(), key.subject(), removes ? "" : data.text()};
        latest_[key.subject()] = receipt.seq;
      });
    }
  }

  void live() {
    rig_.destination("erp");
    rig_.receiver.on_send = [this](const Send& send) {
      const bool refuses = has_stragglers_ && number(send.event().seq) % 17 == 0;
      if (!refuses) arrived_.push_back(send.event());
      rig_.receiver.reply(send, refuses ? Verdict::failed : Verdict::delivered);
    };
    if (paused_) rig_.controls().pause("erp");
    for (auto rounds = 1 + roll(3); rounds > 0; --rounds) {
      write_some(5 + roll(40));
      rig_.run_for(1s);
      rig_.prune();
      if (!one_in(3)) rig_.restart(Stop::clean);
    }
    write_some(roll(30));
    if (one_in(2)) rig_.run_for(1s);
  }

  std::string choose_victim() {
    const auto kind = roll(20);
    if (kind < 7) return rig_.folder.database();
    if (kind < 11) return rig_.folder.database() + "-wal";
    if (kind < 13) {
      DraftFile draft(backup_);
      write_backup(*rig_.store->readers().open_another(), draft, {rig_.folder, 0, [] { return false; }});
      draft.give_name();
      return backup_;
    }
    std::set<std::string> files;
    for (const auto& entry : fs::directory_iterator(kind < 18 ? rig_.folder.queue() : rig_.folder.path)) {
      if (entry.is_regular_file()) files.insert(entry.path());
    }
    return *std::next(files.begin(), static_cast<std::ptrdiff_t>(roll(files.size())));
  }

  std::string do_harm(const std::string& path) {
    const auto size = static_cast<std::size_t>(file_bytes(path));
    const auto way = size == 0 ? 9 : roll(10);
    std::size_t at = size == 0 ? 0 : roll(size);
    // Most of a page is values or nothing, and its head is where a bit does most.
    if (way < 2) at = std::min(size - 1, at - at % 1024 + roll(16));
    std::string block(one_in(2) ? 512 : 4096, '\0');
    if (way >= 5 && way < 8) at -= at % block.size();
    block.resize(std::min(block.size(), size - at));
    if (way == 7) block = dice_.bytes(block.size());

    if (way < 5) flip_bit(path, at, static_cast<unsigned>(roll(8)));
    if (way >= 5 && way < 8) overwrite(path, at, block);
    if (way == 8) fs::resize_file(path, one_in(8) ? 0 : at);
    if (way == 9) remove_path(path);
    may_leave_no_trace_ = way == 8 && path == rig_.folder.database() + "-wal" && file_bytes(path) < 32;
    constexpr std::array verbs{"flipped", "flipped", "flipped", "flipped", "flipped",
                               "zeroed",  "zeroed",  "tore",    "cut",     "removed"};
    return fmt::format("{} {} at {} of {}", verbs.at(way), fs::path(path).filename().string(), at, size);
  }

  void go_on_running() {
    for (int round = 0; round < 2; ++round) {
      write_some(roll(10));
      problem_code([&] { rig_.run_for(3s); });
    }
    if (one_in(2)) problem_code([&] { rig_.scrub(); });
    rig_.stop(Stop::clean);
  }

  std::string refusal_of(const std::function<void()>& action) {
    try {
      action();
      return "started";
    } catch (const Problem& problem) {
      INFO(problem.what() << ". " << problem.hint);
      REQUIRE_THAT(problem.what() + problem.hint, Catch::Contains("restore") || Catch::Contains("salvage") ||
                                                      Catch::Contains("backup.db: No such file"));
      return "refused";
    }
  }

  std::string start() {
    return refusal_of([&] { rig_.start(); });
  }

  void fill_folder(const std::string& source, bool salvages) {
    const DataFolder folder{elsewhere_.path() + "/data"};
    restore({source, folder, false, rig_.clock.wall(), [](Database& /*database*/) {}, salvages});
    rig_.folder = folder;
  }

  std::string restore_backup() {
    std::string ending = refusal_of([&] { fill_folder(backup_, false); });
    if (ending == "started") rig_.start();
    return ending;
  }

  /// False if there is nothing to salvage.
  bool salvage(const std::string& source) {
    if (problem_code([&] { fill_folder(source, true); }) != "none") return false;
    REQUIRE_THAT(survey(*open_to_inspect(rig_.folder)).findings, Catch::Equals(std::vector<std::string>()));
    rig_.start();
    return true;
  }

  void deliver_everything() {
    has_stragglers_ = false;
    problem_code([&] { rig_.run_for(3s); });
    if (one_in(2)) rig_.scrub();
    for (int round = 0; round < 2 && rig_.view().find_lane("erp"); ++round) {
      problem_code([&] { rig_.controls().resume("erp"); });
      problem_code([&] { rig_.controls().retry("erp"); });
      rig_.run_for(70s);
    }
    rig_.scrub();
    rig_.run_for(10s);
  }

  /// Returns whether the box says that it lost something.
  bool judge() {
    std::set<Seq> delivered;
    for (const Event& event : arrived_) {
      INFO(event.body);
      const auto found = acknowledged_.find(event.seq);
      // A write that failed may have been stored all the same.
      if (found == acknowledged_.end()) continue;
      REQUIRE(event.json()["subject"].string() == found->second.subject);
      REQUIRE(event.id() == found->second.id);
      if (!found->second.data.empty()) REQUIRE(event.data().text() == found->second.data);
      delivered.insert(event.seq);
    }

    const auto database = rig_.store->readers().open_another();
    REQUIRE_THAT(survey(*database).findings, Catch::Equals(std::vector<std::string>()));
    std::vector<Damage> losses;
    scan_damage(*database, 0, [&](const Damage& damage) {
      UNSCOPED_INFO("Listed: " << damage.detail);
      if (damage.lost) losses.push_back(damage);
      return true;
    });
    const auto is_listed = [&](Seq seq, const std::string& record) {
      return may_leave_no_trace_ || std::ranges::any_of(losses, [&](const Damage& loss) {
               if (loss.events) return loss.events->first <= seq && seq <= loss.events->second;
               return !loss.record || loss.record == record;
             });
    };
    std::vector<std::string> faults;
    for (const auto& [seq, write] : acknowledged_) {
      if (!delivered.contains(seq) && !is_listed(seq, "")) faults.push_back(fmt::format("event {}", number(seq)));
    }
    for (const auto& [subject, seq] : latest_) {
      const auto record = find_sound_record(*database, RecordKey::of_subject(subject));
      const bool is_right = (record ? record->data.text() : "") == acknowledged_.at(seq).data;
      if (!is_right && !is_listed(seq, subject)) faults.push_back("record " + subject);
      if (record && acknowledged_.contains(record->seq) && acknowledged_.at(record->seq).data != record->data.text()) {
        faults.push_back("altered " + subject);
      }
    }
    REQUIRE_THAT(faults, Catch::Equals(std::vector<std::string>()));
    REQUIRE(rig_.has_alert("data_lost") == !losses.empty());

    // Whatever was lost, the box goes on.
    if (!rig_.view().find_lane("erp")) return true;
    const Seq fresh = rig_.put("orders/fresh");
    rig_.run_for(1s);
    REQUIRE(arrived_.back().seq == fresh);
    return !losses.empty();
  }

  SeededRandom dice_;
  TempFolder elsewhere_;
  std::string backup_ = elsewhere_.path() + "/backup.db";
  std::vector<Event> arrived_;
  bool has_stragglers_ = one_in(2);
  bool paused_ = one_in(2);
  bool may_leave_no_trace_ = false;
  Rig rig_;
  std::map<Seq, Acknowledged> acknowledged_;
  std::map<std::string, Seq> latest_;
};

}  // namespace

TEST_CASE("damage simulation: every acknowledged write arrives intact, or an alert or a refusal names the damage") {
  const char* wanted = std::getenv("DAMAGE_SEEDS");
  const auto ends = split(wanted != nullptr ? wanted : "1-40", '-');
  std::map<std::string, int> endings;
  for (auto seed = parse_integer(ends.front()).value(); seed <= parse_integer(ends.back()).value(); ++seed) {
    INFO("Repeat this with: ./dev damage " << seed);
    ++endings[Ordeal(static_cast<std::uint64_t>(seed)).run()];
  }
  if (wanted == nullptr) return;
  for (const auto& [ending, count] : endings) fmt::print("{}: {}\n", ending, count);
}

TEST_CASE("power cut: sectors torn amid a commit or a checkpoint lose nothing, and raise nothing") {
  const auto seed = GENERATE(range(1, 21));
  INFO("Seed " << seed);
  SeededRandom dice(static_cast<std::uint64_t>(seed));
  Rig rig;
  rig.destination("erp");
  std::set<Seq> acknowledged;
  for (int cut = 0; cut < 3; ++cut) {
    rig.disk.cut_power_at_sync(static_cast<int>(1 + dice.next() % 20));
    problem_code([&] {
      for (;;) {
        rig.put_many(static_cast<int>(dice.next() % 40), 100);
        acknowledged.insert(rig.put("orders/" + std::to_string(dice.next() % 9)));
        if (dice.next() % 3 == 0) rig.run_for(1s);
        if (dice.next() % 4 == 0) rig.store->writer().write([](Transaction& each) { each.shrink_log_afterwards(); });
      }
    });
    rig.restart(Stop::power_cut);
    rig.run_for(1s);
    REQUIRE(rig.count("SELECT count(*) FROM damage") == 0);
    REQUIRE_FALSE(rig.has_alert("storage_damaged"));
  }
  const auto seqs = rig.receiver.seqs("erp");
  CHECK(std::ranges::includes(std::set(seqs.begin(), seqs.end()), acknowledged));
  CHECK(survey(*rig.store->readers().open_another()).findings.empty());
}

}  // namespace outboxd::test
