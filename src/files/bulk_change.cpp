#include "files/bulk_change.hpp"

#include "collections/queries/record_stream.hpp"
#include "files/rule_check.hpp"
#include "json/writer.hpp"
#include "model/at_most.hpp"
#include "store/store.hpp"
#include "store/tables/records.hpp"
#include "writes/ownership.hpp"

namespace outboxd {
namespace {

/// Or else the job would end at that record, half done.
void refuse_if_copy(Store& store, const std::string& collection, const Record& record) try {
  if (record.origin) refuse_if_peer_owns(*store.readers().for_api(), {collection, record.id}, record);
} catch (const Problem& problem) {
  if (!problem.is(code::read_only)) throw;
  throw Problem(code::read_only, std::string("Nothing was changed: ") + problem.what(),
                "Change it on that box. The condition that @source has no value leaves copies out.");
}

}  // namespace

BulkChange::BulkChange(Store& store, RecordQuery query, std::optional<JsonText> patch, const Rights& rights)
    : LongJob(store, "change", query.collection, rights, true), query_(std::move(query)), patch_(std::move(patch)) {
  rights.demand(patch_ ? Right::update : Right::remove, collection_);
  rights.demand(Right::read, collection_);
  if (patch_) check_record_data(patch_->view());
}

void BulkChange::check(std::optional<std::int64_t> at_most, const std::function<void()>& pulse) {
  refuse_if_followed(Catalog::of(*store_.readers().for_api())->rules(collection_));
  std::optional<RuleCheck> rules;
  if (patch_) rules.emplace(store_, collection_, rights_, scratch_, stage_);
  std::int64_t found = 0;
  std::int64_t bytes = 0;
  const auto admit = [&](const Record& record) {
    const JsonText data = merge_patch(record.data.view(), patch_.value().view());
    bytes += std::ssize(record.id) + std::ssize(data.text());
    check_record_data(data.view());
    if (data != record.data) rules.value().check_schema(data.view());
    rules.value().take_keys(0, record.id, data.view());
  };
  stream_records(store_, query_, [&](const std::vector<Record>& batch) {
    pulse();
    for (const Record& record : batch) {
      refuse_if_copy(store_, collection_, record);
      ++found;
      if (at_most && found > *at_most) continue;
      try {
        if (patch_) admit(record);
      } catch (const Problem& problem) {
        throw problem.within("Nothing was changed: " + RecordKey{collection_, record.id}.subject());
      }
      stage_.add(0, record.id, JsonView::trusted(patch_ ? "{}" : "null"));
    }
  });
  if (found > total()) throw TooManyRecords(found, patch_ ? "patched" : "deleted", at_most);
  if (patch_) check_room(bytes);
}

std::optional<JsonText> BulkChange::judge(StagedRow& /*row*/, const std::optional<Record>& stored) const {
  if (!stored || is_damaged(*stored) || !query_.takes(*stored)) return std::nullopt;
  return patch_ ? merge_patch(stored->data.view(), patch_->view()) : JsonText();
}

void BulkChange::count(const StagedRow& /*row*/, Effect effect) {
  matched_ += effect != Effect::passed_over ? 1 : 0;
  changed_ += effect == Effect::updated || effect == Effect::deleted ? 1 : 0;
}

JsonText BulkChange::result() const {
  return JsonWriter().begin_object().field("matched", matched_).field("changed", changed_).end_object().take_json();
}

}  // namespace outboxd
