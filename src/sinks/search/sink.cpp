#include "sinks/search/sink.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "model/destination.hpp"
#include "model/limits.hpp"
#include "model/suspect_note.hpp"
#include "sinks/search/documents.hpp"
#include "sinks/search/query.hpp"
#include "sinks/search/ranking.hpp"
#include "sinks/search/reindex.hpp"

namespace outboxd {
namespace {

constexpr const char* generation_note = "generation";
constexpr std::size_t batch_documents = 2000;
constexpr std::int64_t versions_at_once = 1000;

SearchFile::Stop stop_after(Duration limit) {
  return [deadline = system_clock().steady() + limit] { return system_clock().steady() > deadline; };
}

}  // namespace

SearchSink::SearchSink(const SinkContext& context, SearchFile& file, SearchWriter& writer)
    : destination_(context.destination.id),
      timeout_(context.destination.timeout),
      clock_(context.clock),
      notes_(context.notes),
      file_(file),
      writer_(writer) {}

// A commit writes some 40 KiB however few documents it has.
SinkShape SearchSink::shape() const { return {.batch_size = batch_documents, .batch_gap = 3s, .requests_max = 1}; }

Sink::Cancel SearchSink::send(std::vector<Delivery> batch, Done done) {
  const std::size_t count = batch.size();
  auto work = [self = shared_from_this(), batch = std::move(batch), now = clock_.now()](Database& database) {
    self->store(database, batch, now);
  };
  return post(std::move(work), count, std::move(done));
}

Sink::Cancel SearchSink::test(std::shared_ptr<const Event> /*event*/, Done done) {
  return post([](Database& database) { database.run("BEGIN IMMEDIATE"); }, 1, std::move(done));
}

Sink::Cancel SearchSink::post(std::function<void(Database&)> work, std::size_t count, Done done) {
  const auto cancelled = std::make_shared<std::atomic<bool>>();
  const SearchFile::Stop stop = [cancelled, late = stop_after(timeout_)] { return *cancelled || late(); };
  writer_.post([&file = file_, timeout = timeout_, work = std::move(work), count, done = std::move(done), cancelled,
                stop] {
    if (*cancelled) return;
    Outcome outcome{.verdict = Verdict::delivered};
    try {
      file.write(work, stop);
    } catch (const std::exception& error) {
      // No record is to blame for a full disk or a broken file, so none spends an attempt on it.
      const bool by_storage = dynamic_cast<const Problem*>(&error) != nullptr;
      outcome = {
          .verdict = by_storage ? Verdict::unreachable : Verdict::failed, .error = error.what(), .whole_batch = true};
      if (stop()) {
        outcome.verdict = Verdict::unavailable;
        outcome.error = fmt::format("Timed out after {} writing the index", format_duration(timeout));
      }
    }
    if (!*cancelled) done(std::vector(count, outcome));
  });
  return [cancelled] { *cancelled = true; };
}

void SearchSink::store(Database& database, const std::vector<Delivery>& batch, Instant now) {
  database.run("BEGIN");
  const std::int64_t stored = stored_generation(database);
  const bool in_step = is_in_step(stored);
  // Counting from box time keeps a file that was made again ahead of every copy of the one before it.
  const std::int64_t generation = in_step ? std::max(stored + 1, millis(now)) : stored;
  database.run("REPLACE INTO destinations VALUES(?1, ?2, 0)", destination_, generation);
  store_documents(database, destination_, batch);
  database.run("COMMIT");
  in_step ? notes_->set(generation_note, std::to_string(generation)) : notes_->set(suspect_note, "1");
}

std::int64_t SearchSink::stored_generation(Database& database) const {
  return database.integer("SELECT generation FROM destinations WHERE id = ?1", destination_).value_or(0);
}

bool SearchSink::is_in_step(std::int64_t stored) const {
  // The notes may change log the file by a power cut. With none at all, the documents may be those of a destination
  // that had this id before a restore.
  const auto noted = parse_integer(notes_->get(generation_note).value_or(""));
  return noted ? stored >= *noted : stored == 0;
}

bool SearchSink::is_suspect() {
  notes_->erase(suspect_note);
  if (!file_.exists() && is_in_step(0)) return false;
  bool in_step = false;
  file_.write([&](Database& database) { in_step = is_in_step(stored_generation(database)); });
  return !in_step;
}

void SearchSink::clear_suspicion() {
  file_.write([&](Database& database) {
    const std::int64_t stored = stored_generation(database);
    if (!is_in_step(stored)) notes_->set(generation_note, std::to_string(stored));
  });
}

void SearchSink::list_versions(const Visit& visit) {
  // In pages, because an open reader makes the WAL grow.
  for (RecordKey after;;) {
    std::vector<std::pair<RecordKey, Seq>> page;
    file_.read([&](Database& database) {
      Rows rows = database.query(R"(SELECT collection, id, seq FROM documents
                                    WHERE destination = ?1 AND (collection, id) > (?2, ?3)
                                    ORDER BY collection, id LIMIT ?4)",
                                 destination_, after.collection, after.id, versions_at_once);
      while (rows.next()) page.emplace_back(RecordKey{rows.string(0), rows.string(1)}, Seq{rows.integer(2)});
    });
    if (page.empty()) return;
    for (const auto& [key, version] : page) {
      if (!visit(key, version)) return;
    }
    after = page.back().first;
  }
}

std::vector<SearchHit> SearchSink::search(const SearchQuery& query) {
  if (query.text.size() > limits::search_bytes_max) {
    throw Problem(code::invalid_parameter, fmt::format("q is longer than {} bytes", limits::search_bytes_max),
                  "Search for fewer words.");
  }
  if (!is_utf8(query.text)) throw Problem(code::invalid_parameter, "q is not valid UTF-8");

  const auto after = query.after ? std::optional(HitPlace::parse(*query.after)) : std::nullopt;
  std::vector<SearchHit> hits;
  const SearchFile::Stop late = stop_after(limits::search_time_max);
  const auto find = [&](Database& database) {
    database.run("BEGIN");
    hits = find_hits(database, destination_, query, after);
    was_reindexing_ = is_reindexing(database);
  };
  try {
    file_.read(find, late);
  } catch (const Problem& problem) {
    notes_->set(suspect_note, "1");
    if (!late()) throw Problem(code::index_unavailable, std::string("The index can't be read: ") + problem.what());
    throw Problem(code::index_unavailable, "The search took longer than " + format_duration(limits::search_time_max),
                  "Use rarer words, or a lower limit.");
  }
  return hits;
}

std::string SearchSink::snippet(std::string_view text, const Record& record) const {
  return Query(text).snippet(text_of(record.id, record.data.view()));
}

}  // namespace outboxd
