// Records expire and events are pruned: none early, and no record late.
#include "store/tables/outbox.hpp"
#include "unit/simulation/world.hpp"

namespace outboxd::test {
namespace {

class Ageing final : public Part {
 public:
  using Part::Part;

  std::vector<Action> actions() override {
    return {{"expire", 20, [this] { expire(); }}, {"prune", 20, [this] { prune(); }}};
  }

  bool explain(const Entry& entry) override {
    const Event& event = entry.event;
    if (!event.is_record("deleted") || event.is_erasure()) return false;
    const std::string& subject = event.subject.value();
    const Rules& rules = books_.rules_for(subject);
    const auto stored = books_.records.find(subject);
    const bool is_due = stored != books_.records.end() && rules.expire_after &&
                        world_.calendar.may_have_passed(stored->second.written.earliest, *rules.expire_after);
    const Stake stake = Stake::anything(books_.version_of(subject));
    world_.claim(is_due || books_.version_of(subject) > entry.seq, stake, "{} expired early", subject);
    world_.claim(entry.target.has_value() != rules.expire_events, stake, "expire_events is not heeded");
    Written removal = world_.begin_event(entry.seq, std::string(event.id()), subject, world_.since_last_read(),
                                         fmt::format("expiry {}", world_.application.new_version()));
    removal.is_silent = entry.target.has_value();
    books_.remove(entry.seq, std::move(removal), true);
    return true;
  }

  bool settle() override {
    const Seq before = books_.read_through;
    expire();
    return books_.read_through == before;
  }

  void judge() override {
    const auto expiring = std::ranges::count_if(
        books_.records, [&](const auto& each) { return books_.rules_for(each.first).expire_after.has_value(); });
    const std::int64_t lifetimes = world_.box.count(R"(
      SELECT count(*) FROM (
        SELECT record_id FROM lifetimes
        UNION SELECT records.id FROM records JOIN expiries USING (collection) WHERE records.rowid > filed_through))");
    world_.journal.demand(lifetimes == expiring, "{} records have {} lifetimes", expiring, lifetimes);
  }

 private:
  void expire() {
    world_.journal.note("expire");
    if (!world_.finish([&] { return world_.box.engine->expire(); }) || world_.is_in_doubt()) return;
    for (const auto& [subject, stored] : books_.records) {
      const auto& expire_after = books_.rules_for(subject).expire_after;
      // A lifetime that was damaged begins again.
      const bool may_be_renewed = books_.version_of(subject) <= books_.doubted_through;
      // One that is filed later goes by its stamp, which may pass for that of a run that began a moment after.
      const WallTime written = stored.written.latest + Timeline::noise;
      world_.journal.demand(
          !expire_after || may_be_renewed || !world_.calendar.must_have_passed(written, *expire_after),
          "{} has outlived its expire_after", subject);
    }
  }

  void prune() {
    Box& box = world_.box;
    world_.journal.note("prune");
    const RetentionSettings& retention = box.settings.retention;
    std::vector<Seq> young;
    if (box.store->writer().events_bytes() <= retention.events_bytes && !box.store->disk().is_tight()) {
      for (const auto& [seq, event] : books_.events) {
        if (!world_.calendar.may_have_passed(event.born.earliest, retention.events_age) && is_kept(seq)) {
          young.push_back(seq);
        }
      }
    }
    box.engine->prune();
    for (const Seq seq : young) world_.claim(is_kept(seq), Stake::event(seq), "{} was pruned early", number(seq));
  }

  bool is_kept(Seq seq) { return has_entry(*world_.box.database(), seq); }

  Books& books_ = world_.books;
};

const Joins<Ageing> ageing("expiry");

}  // namespace
}  // namespace outboxd::test
