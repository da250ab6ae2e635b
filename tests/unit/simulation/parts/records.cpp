// The application's writes and reads of records, and the collections' settings.
#include "store/tables/records.hpp"

#include "collections/catalog.hpp"
#include "collections/queries/listing.hpp"
#include "unit/simulation/world.hpp"

namespace outboxd::test {
namespace {

using Verb = Op::Verb;

const std::vector<std::string> collection_names{"things", "people", "invoices"};
constexpr std::int64_t groups = 3;

class Records final : public Part {
 public:
  explicit Records(World& world) : Part(world) {
    for (const std::string& name : collection_names) declare(name, draw_rules(name));
  }

  std::vector<Action> actions() override {
    return {{"put", 90, [this] { send({{put()}}); }},
            {"change", 40, [this] { send({{change()}}); }},
            {"number", 25, [this] { send({{numbered()}}); }},
            {"transaction", 25, [this] { transact(); }},
            {"duplicate", 20, [this] { duplicate_all(); }},
            {"import", 12, [this] { import(); }},
            {"declare", 5, [this] { declare_anew(); }},
            {"build indexes", 15, [this] { build_indexes(); }},
            {"read", 12, [this] { read(world_.application.any_subject()); }},
            {"query", 8, [this] { query_any(); }}};
  }

  void compare() override {
    for (const std::string& name : collection_names) {
      compare_settings(name);
      compare_records(name);
    }
    build_indexes();
    for (const std::string& name : collection_names) {
      for (std::int64_t group = 0; group < groups; ++group) query(name, group);
    }
  }

 private:
  void send(Request request) { world_.application.send(std::move(request)); }

  Value draw_value() {
    Value value{world_.application.new_version(), dice_.one_in(2), dice_.below(groups)};
    if (!dice_.one_in(4)) value.email = dice_.below(12);
    value.count = dice_.below(3);
    value.padding = static_cast<std::size_t>(dice_.below(dice_.one_in(20) ? 9000 : 60));
    return value;
  }

  Wish put() { return {.subject = unnumbered_subject(), .value = draw_value()}; }
  Wish numbered() { return {.subject = "invoices/", .value = draw_value()}; }

  /// A unique rule holds for every value, even while its index is damaged.
  void duplicate_all() {
    if (!books_.rules.at("people").is_unique) return;
    for (const auto& [subject, stored] : std::map(books_.records)) {
      if (!subject.starts_with("people/") || !stored.value.email) continue;
      Wish twin{.subject = "people/twin", .value = draw_value()};
      twin.value.email = stored.value.email;
      send({{twin}});
    }
  }

  /// Only the sequence makes invoices.
  std::string unnumbered_subject() {
    for (;;) {
      if (std::string subject = world_.application.any_subject(); !subject.starts_with("invoices/")) return subject;
    }
  }

  Wish change() {
    const Verb verb = dice_.one_of({Verb::patch, Verb::increment, Verb::remove, Verb::emit});
    Wish wish{verb, world_.application.any_subject(), draw_value()};
    if (verb == Verb::emit) return wish;
    // In doubt the model cannot say what a change would be made to.
    if (world_.is_in_doubt()) wish.verb = Verb::remove;
    wish.value.count = dice_.one_of({-2, -1, 1, 5});
    if (dice_.one_in(5) && !world_.is_in_doubt() && books_.versions.contains(wish.subject)) {
      wish.at_version = std::max(Seq{1}, Seq{number(books_.version_of(wish.subject)) - dice_.below(2)});
    }
    return wish;
  }

  void transact() {
    Request request;
    for (auto count = 2 + dice_.below(4); count > 0; --count) {
      request.wishes.push_back(dice_.one_in(4) ? change() : dice_.one_in(3) ? numbered() : put());
    }
    send(std::move(request));
  }

  /// As an import with `notify=false` writes its rows.
  void import() {
    Request request{.is_silent = true};
    for (auto id = dice_.below(12); id >= 0; --id) {
      request.wishes.push_back({.subject = fmt::format("things/{}", id), .value = draw_value()});
      request.wishes.back().value.email.reset();
    }
    send(std::move(request));
  }

  Rules draw_rules(const std::string& name) {
    Rules rules{!dice_.one_in(3), name == "people" && !dice_.one_in(5), name == "invoices"};
    if (name == "things" && !dice_.one_in(3)) {
      rules.expire_after = dice_.one_of<Duration>({40s, 30min, 24h});
      rules.expire_events = dice_.one_in(3);
    }
    return rules;
  }

  static CollectionSettings settings_of(const Rules& rules) {
    return CollectionSettings::read(JsonView::trusted(rules.text()));
  }

  void declare(const std::string& name, const Rules& rules) {
    world_.journal.note("declare {} {}", name, rules.text());
    world_.box.collections->put(name, settings_of(rules), [](bool /*is_declared*/) {});
    books_.rules[name] = rules;
  }

  void declare_anew() {
    if (world_.is_in_doubt()) return;
    const std::string& name = dice_.among(collection_names);
    const Rules rules = draw_rules(name);
    if (!rules.is_unique || books_.rules.at(name).is_unique || !has_duplicates(name)) return declare(name, rules);
    const std::string refusal = problem_code([&] { declare(name, rules); });
    world_.journal.demand(refusal == "not_unique" || (refusal == "disk_full" && world_.box.has_lacked_room),
                          "a unique rule over duplicates gave {}", refusal);
  }

  bool has_duplicates(const std::string& name) const {
    std::set<std::int64_t> emails;
    return std::ranges::any_of(books_.records, [&](const auto& each) {
      const auto& email = each.second.value.email;
      return each.first.starts_with(name) && email && !emails.insert(*email).second;
    });
  }

  void build_indexes() {
    world_.journal.note("build indexes");
    // It pauses by the real clock whenever others have written, so its answer says nothing here.
    for (int step = 0; step < 20; ++step) {
      Duration pause{};
      if (!world_.attempt([&] { pause = world_.box.collections->step(); }) || pause >= 1s) return;
    }
  }

  /// Whether it is what the books have.
  bool check(const std::string& subject, const Record& found) {
    const auto wanted = books_.records.find(subject);
    const auto event = books_.events.find(found.seq);
    world_.journal.demand(
        event != books_.events.end() && event->second.subject == subject && event->second.data == found.data.text(),
        "{} was altered: {} at seq {}", subject, found.data.text(), number(found.seq));
    return world_.claim(wanted != books_.records.end() && found.seq == books_.version_of(subject),
                        books_.stake_in(subject), "{} is back at seq {}, from {}", subject, number(found.seq),
                        number(books_.version_of(subject)));
  }

  void read(const std::string& subject) {
    const auto found = find_record(*world_.box.database(), RecordKey::of_subject(subject));
    if (found) check(subject, *found);
    // Damage may hide a record until the next scrub.
    world_.journal.demand(found || !books_.records.contains(subject) || world_.is_in_doubt(), "{} is gone", subject);
  }

  /// Compilers differ in the order of arguments, so no call may draw two of them.
  void query_any() {
    const std::int64_t group = dice_.below(groups);
    query(dice_.among(collection_names), group);
  }

  void query(const std::string& name, std::int64_t group) {
    Queries queries(*world_.box.store, 1h);
    const std::string where = fmt::format(R"({{"group":{}}})", group);
    std::set<std::string> found;
    for (const Record& record :
         first_records(queries, {name, Where::of_records(JsonView::trusted(where))}, 1000, [](std::size_t) {})) {
      check(*found.insert(name + '/' + record.id).first, record);
    }
    if (world_.is_in_doubt() && !world_.is_reckoning) return;
    for (const auto& [subject, stored] : books_.records) {
      if (!subject.starts_with(name) || stored.value.group != group) continue;
      world_.journal.demand(found.contains(subject), "a query misses {}", subject);
    }
  }

  void compare_settings(const std::string& name) {
    const auto catalog = Catalog::of(*world_.box.database());
    Rules rules = books_.rules.at(name);
    const bool is_same = catalog->rules(name).settings.to_json() == settings_of(rules).to_json();
    if (world_.claim(is_same, Stake::anything(books_.known.highest_seq), "the settings of {} changed", name)) return;
    rules.is_unique = false;
    declare(name, rules);
  }

  /// A record that is lost or stale is removed, as an operator who had read the list of losses might.
  void compare_records(const std::string& name) {
    std::set<std::string> subjects;
    for (const auto& [subject, version] : books_.versions) {
      if (subject.starts_with(name)) subjects.insert(subject);
    }
    scan_records(*world_.box.database(), {name}, [&](const Record& record) {
      subjects.insert(name + '/' + record.id);
      return true;
    });
    for (const std::string& subject : subjects) {
      const auto found = find_record_to_replace(*world_.box.database(), RecordKey::of_subject(subject));
      if (found && !is_damaged(*found) ? check(subject, *found) : check_absent(subject, found.has_value())) continue;
      books_.records.erase(subject);
      if (!found) continue;
      books_.records[subject] = {};
      send({{{Verb::remove, subject}}});
    }
  }

  bool check_absent(const std::string& subject, bool is_marked_lost) {
    const auto wanted = books_.records.find(subject);
    if (wanted == books_.records.end() && !is_marked_lost) return true;
    // The event of its expiry may have been pruned before it could be read.
    const auto& expire_after = books_.rules_for(subject).expire_after;
    const bool may_have_expired = world_.is_in_doubt() && !is_marked_lost && expire_after &&
                                  world_.calendar.may_have_passed(wanted->second.written.earliest, *expire_after);
    world_.claim(may_have_expired, books_.stake_in(subject), "{} is lost", subject);
    return false;
  }

  Dice& dice_ = world_.dice;
  Books& books_ = world_.books;
};

const Joins<Records> records("records");

}  // namespace
}  // namespace outboxd::test
