// An aggregate says what the books add up to.
#include "collections/queries/aggregate.hpp"
#include "unit/simulation/world.hpp"

namespace outboxd::test {
namespace {

class Adding final : public Part {
 public:
  using Part::Part;

  std::vector<Action> actions() override {
    return {{"total", 6, [this] { total(); }}};
  }

  void judge() override { total(); }

 private:
  void total() {
    // Damage may hide a record until the next scrub.
    if (world_.is_in_doubt()) return;
    for (const auto& [name, rules] : world_.books.rules) total(name);
  }

  void total(const std::string& name) {
    std::map<std::int64_t, std::int64_t> expected;
    for (const auto& [subject, stored] : world_.books.records) {
      if (subject.starts_with(name + '/')) expected[stored.value.group] += stored.value.count;
    }
    Queries queries(*world_.box.store, 1h);
    const JsonText items =
        aggregate_records(queries, {name, Where::of_records(JsonView::trusted(R"({"group":{"gte":0}})"))},
                          {.group_by = {SortTerm::parse("group"), SortTerm::parse("@updated_at:hour")},
                           .sum = {SortTerm::parse("count")}});
    std::map<std::int64_t, std::int64_t> found;
    for (const JsonView item : items.view().elements()) {
      found[item["group"]["group"].integer().value()] += item["sum"]["count"].integer().value();
    }
    world_.journal.demand(found == expected, "the totals of {} are not those of the books: {}", name, items.text());
  }
};

const Joins<Adding> adding("totals");

}  // namespace
}  // namespace outboxd::test
