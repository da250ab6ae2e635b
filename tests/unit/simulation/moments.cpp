#include "unit/simulation/moments.hpp"

#include <algorithm>

#include "collections/catalog.hpp"
#include "schedule/scheduled.hpp"
#include "store/tables/counters.hpp"

namespace outboxd::test {

bool Moments::fits(const Version& version, Database& database) {
  const Seq last_seq{read_counter(database, "last_seq")};
  if (last_seq != version.last_seqs.first && last_seq != version.last_seqs.second) return false;
  const Books& books = version.books;
  if (books.doubt.holds()) return true;
  for (const auto& [key, timer] : books.timers) {
    const auto found = find_scheduled(database, key);
    if (!found || found->data.view()["version"].integer() != timer.version) return false;
  }
  const auto catalog = Catalog::of(database);
  for (const auto& [name, rules] : books.rules) {
    const CollectionSettings settings = CollectionSettings::read(JsonView::trusted(rules.text()));
    if (catalog->rules(name).settings.to_json() != settings.to_json()) return false;
  }
  return database.integer("SELECT count(*) FROM scheduled WHERE repeat IS NULL") == std::ssize(books.timers);
}

void Moments::add(Version version) {
  version.books.doubt.forget_debts();
  versions_.push_back(std::move(version));
}

void Moments::note_put(const std::string& name) { first_tries_.try_emplace(name, versions_.size() - 1); }

std::optional<Moments::Match> Moments::match(const RestoredMoment& restored, const std::vector<std::string>& stored,
                                             Database& database) const {
  // After an upload whose end was never heard of, two objects have one number.
  std::optional<std::size_t> latest;
  for (const auto& [text, version] : first_tries_) {
    const auto name = ObjectName::parse(restored.branch, text);
    const auto is_it = [&text = text](const std::string& path) { return path.ends_with(text); };
    if (name && name->number == restored.number && std::ranges::any_of(stored, is_it)) {
      latest = std::max(latest.value_or(0), version);
    }
  }
  if (!latest) return std::nullopt;
  std::size_t last = *latest;
  while (!fits(versions_[last], database)) {
    if (last-- == 0) return std::nullopt;
  }
  std::size_t first = last;
  while (first > 0 && fits(versions_[first - 1], database)) --first;
  return Match{first, last};
}

}  // namespace outboxd::test
