#include "sinks/postgres/table.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/crypto.hpp"
#include "model/limits.hpp"

namespace outboxd::postgres {
namespace {

/// With the collection, a table's comment. It tells our tables from their copies, and from those of a longer prefix.
constexpr const char* comment_lead = "outboxd collection ";
/// PostgreSQL writes JSON with spaces, and numbers without exponents.
constexpr std::size_t fetched_bytes_max = 4 * limits::record_bytes_max;

/// The source goes with each id. As a constant, stale statistics could pass it for rare, and the server would then read
/// all of the box's rows for each batch.
std::string repeated(const std::string& source, std::size_t count) {
  ArrayParameter sources(Type::text);
  for (std::size_t at = 0; at < count; ++at) sources.add(source);
  return sources.take();
}

}  // namespace

Table::Table(const Connection& connection, const std::string& prefix, const std::string& collection, std::string source)
    : name_(connection.quote_name(prefix + collection)),
      comment_(connection.quote_text(comment_lead + collection)),
      source_(std::move(source)) {}

Statement Table::list_collections(const std::string& prefix) {
  return {R"(SELECT substr(relname, length($1::text) + 1) FROM pg_class c
             WHERE relkind IN ('r', 'p') AND starts_with(relname, $1) AND pg_table_is_visible(c.oid)
               AND obj_description(c.oid, 'pg_class') = $2::text || substr(relname, length($1) + 1)
               AND has_table_privilege(c.oid, 'SELECT'))",
          {prefix, comment_lead}};
}

Statement Table::ask_for_rights(const std::string& prefix) {
  return {R"(SELECT WHERE has_schema_privilege(current_schema(), 'CREATE') OR EXISTS (
               SELECT FROM pg_class c WHERE relkind IN ('r', 'p') AND starts_with(relname, $1::text)
                 AND pg_table_is_visible(c.oid) AND has_table_privilege(c.oid, 'INSERT')))",
          {prefix}};
}

Statement Table::identify() const {
  return {
      "SELECT concat_ws(' ', extract(epoch FROM pg_postmaster_start_time()), t::oid, pg_relation_filenode(t)) "
      "FROM to_regclass($1::text) t WHERE t IS NOT NULL",
      {name_}};
}

std::vector<Statement> Table::create() const {
  // "C", since an index in a language's order is slow, and spoils when the system's rules for that change.
  return {take_lock("table " + name_),
          {fmt::format(R"(CREATE TABLE IF NOT EXISTS {} (
             source text COLLATE "C", id text COLLATE "C", seq bigint NOT NULL, created_at timestamptz NOT NULL,
             updated_at timestamptz NOT NULL, data jsonb NOT NULL, PRIMARY KEY (source, id)))",
                       name_)},
          {fmt::format("COMMENT ON TABLE {} IS {}", name_, comment_)}};
}

Load Table::load(const std::vector<const Document*>& documents) const {
  Load load{fmt::format("COPY {} (source, id, seq, created_at, updated_at, data) FROM STDIN", name_)};
  for (const Document* document : documents) {
    const std::string time = format_time(document->created_at);
    load.add_row(
        {source_, document->key.id, std::to_string(number(document->seq)), time, time, document->data->text()});
  }
  return load;
}

Statement Table::store(const std::vector<const Document*>& documents) const {
  ArrayParameter ids(Type::text);
  ArrayParameter seqs(Type::int8);
  ArrayParameter created(Type::timestamptz);
  ArrayParameter updated(Type::timestamptz);
  ArrayParameter data(Type::jsonb);
  for (const Document* document : documents) {
    ids.add(document->key.id);
    seqs.add(number(document->seq));
    created.add(document->created_at);
    updated.add(document->updated_at);
    data.add(document->data->text());
  }
  return {fmt::format(
              "INSERT INTO {} AS t (source, id, seq, created_at, updated_at, data) SELECT $1::text, "
              "unnest($2::text[]), unnest($3::int8[]), unnest($4::timestamptz[]), unnest($5::timestamptz[]), "
              "unnest($6::jsonb[]) "
              "ON CONFLICT (source, id) DO UPDATE SET seq = excluded.seq, created_at = excluded.created_at, "
              "updated_at = excluded.updated_at, data = excluded.data WHERE t.seq <= greatest(excluded.seq, $7::int8)",
              name_),
          {source_, ids.take(), seqs.take(), created.take(), updated.take(), data.take(),
           int8_parameter(number(documents.front()->overrules))},
          name_,
          true};
}

Statement Table::remove(const std::vector<const Document*>& documents) const {
  ArrayParameter ids(Type::text);
  ArrayParameter seqs(Type::int8);
  for (const Document* document : documents) {
    ids.add(document->key.id);
    seqs.add(number(std::max(document->seq, document->overrules)));
  }
  return {fmt::format("DELETE FROM {} t USING unnest($1::text[], $2::text[], $3::int8[]) k (source, id, seq) "
                      "WHERE t.source = k.source AND t.id = k.id AND t.seq <= k.seq",
                      name_),
          {repeated(source_, documents.size()), ids.take(), seqs.take()},
          name_,
          true};
}

Statement Table::list(const std::string& after, std::int64_t limit) const {
  return {
      fmt::format("SELECT id, seq FROM {} WHERE source = $1::text AND id > $2::text ORDER BY id LIMIT $3::int8", name_),
      {source_, after, int8_parameter(limit)},
      name_};
}

Statement Table::find_versions(const std::vector<std::string>& ids) const { return select("id, seq", ids); }

Statement Table::fetch(const std::vector<std::string>& ids) const {
  return select(fmt::format("id, seq, (extract(epoch FROM created_at) * 1000)::int8, (extract(epoch FROM updated_at) * "
                            "1000)::int8, CASE WHEN octet_length(data::text) <= {} THEN data END",
                            fetched_bytes_max),
                ids);
}

Statement Table::select(std::string_view columns, const std::vector<std::string>& ids) const {
  ArrayParameter wanted(Type::text);
  for (const std::string& id : ids) wanted.add(id);
  return {fmt::format("SELECT {} FROM {} t JOIN unnest($1::text[], $2::text[]) k (source, id) USING (source, id)",
                      columns, name_),
          {repeated(source_, ids.size()), wanted.take()},
          name_};
}

Statement take_lock(std::string_view name) {
  return {"SELECT pg_advisory_xact_lock($1::int8)", {sha256({"outboxd ", name}).substr(0, sizeof(std::int64_t))}};
}

}  // namespace outboxd::postgres
