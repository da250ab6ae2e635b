// An erased record leaves every file, and comes back from no restore that could know of its erasure.
#include <filesystem>

#include "store/tables/erased.hpp"
#include "store/tables/erasures.hpp"
#include "store/tables/outbox.hpp"
#include "store/tables/records.hpp"
#include "support/harm.hpp"
#include "unit/simulation/world.hpp"

namespace outboxd::test {
namespace {

namespace fs = std::filesystem;

class Erasures final : public Part {
 public:
  using Part::Part;

  std::vector<Action> actions() override {
    return {{"erase", 10, [this] { erase(); }}, {"wipe", 8, [this] { wipe(1 + world_.dice.below(12)); }}};
  }

  void on_restore(bool /*is_in_place*/) override {
    for (const auto& [subject, notice] : books_.known.erasures) books_.withdraw(subject, notice);
  }

  void on_start() override {
    if (!world_.is_restored || world_.is_in_doubt()) return;
    for (const auto& [subject, notice] : books_.known.erasures) {
      const auto record = find_record(*world_.box.database(), RecordKey::of_subject(subject));
      world_.journal.demand(!record || record->seq > notice, "{} was erased, and is back", subject);
    }
  }

  /// A restore erases again, and may know more than it must.
  bool explain(const Entry& entry) override {
    const Event& event = entry.event;
    if (!event.is_erasure() || !world_.memory.erased.contains(event.subject.value())) return false;
    const std::string& subject = event.subject.value();
    Written notice = world_.begin_event(entry.seq, std::string(event.id()), subject, world_.since_last_read(),
                                        fmt::format("notice {}", world_.application.new_version()));
    // It is the same erasure, so what was written anew after its first notice stays in a later restore.
    const auto erasures = books_.known.erasures;
    books_.erase(entry.seq, std::move(notice));
    books_.known.erasures = erasures;
    return true;
  }

  /// An erasure may have been lost with its commit, and then no restore can know of it.
  void compare() override {
    if (!world_.is_reckoning) return;
    ErasedDigests stored;
    stored.load(*world_.box.database());
    std::erase_if(books_.known.erasures, [&](const auto& each) {
      return !world_.claim(stored.covers(erasure_digest(world_.box.store->lineage(), each.first), each.second),
                           Stake::anything(each.second), "the erasure of {} is forgotten", each.first);
    });
  }

  bool settle() override { return wipe(60); }

  void judge() override { world_.journal.demand(is_wiped(), "an erasure never ends"); }

 private:
  /// Half the time the request goes no further than its commit.
  void erase() {
    const auto receipts = world_.application.send(
        {{{.verb = Op::Verb::remove, .subject = world_.application.any_subject(), .erases = true}}});
    if (!receipts.empty() && world_.dice.one_in(2)) world_.box.engine->eraser().withdraw_through(receipts.front().seq);
  }

  bool is_wiped() { return count_erasures(*world_.box.database()) == 0; }

  /// Returns whether nothing is left to wipe.
  bool wipe(std::int64_t steps) {
    if (is_wiped()) return true;
    world_.journal.note("wipe, for {} steps", steps);
    while (steps-- > 0 && !is_wiped()) world_.attempt([&] { world_.box.engine->erase(); });
    if (!is_wiped()) return false;
    if (!world_.is_in_doubt() && !world_.box.is_dying) check_files();
    return true;
  }

  void check_files() {
    for (const auto& file : fs::recursive_directory_iterator(world_.box.folder.path)) {
      const std::string path = fs::relative(file.path(), world_.box.folder.path);
      if (!file.is_regular_file() || is_in_a_copy(path)) continue;
      const Written* erased = books_.erased_in(read_file(file.path()));
      if (erased == nullptr) continue;
      world_.claim(false, Stake::anything({}), "{} still holds {} of {}, which was erased", path, erased->mark,
                   erased->subject);
    }
  }

  Books& books_ = world_.books;
};

const Joins<Erasures> erasures("erasure");

}  // namespace
}  // namespace outboxd::test
