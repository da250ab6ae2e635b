#include "sinks/outboxd/uplink.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "model/suspect_note.hpp"

namespace outboxd::up {
namespace {

constexpr const char* mark_note = "mark";
constexpr const char* batches_note = "batches";
constexpr Duration start_patience = 50ms;
constexpr int not_found = 404;
constexpr int method_not_allowed = 405;
constexpr int too_large = 413;

Standing noted_in(const Notes& notes) {
  return {notes.get(mark_note).value_or(""), parse_integer(notes.get(batches_note).value_or("")).value_or(0)};
}

void take_note(Notes& notes, JsonView body) {
  const Standing noted = noted_in(notes);
  const Standing told{body["standing"]["mark"].string(), body["standing"]["batches"].integer().value_or(0)};
  if (told.mark != noted.mark) {
    // A first answer gives cause only if something was there before.
    if (!noted.mark.empty() || !body["was_empty"].is_true()) notes.set(suspect_note, "yes");
    notes.set(mark_note, told.mark);
  }
  if (told.mark != noted.mark || told.batches > noted.batches) notes.set(batches_note, std::to_string(told.batches));
}

JsonText body_of(const HttpReply& reply) try { return unpack(reply.body); } catch (const Problem&) {
  return {};
}

/// No refusal of a whole request is a record's fault, but for a proxy's limit on its size.
void explain_refusal(Outcome& outcome, JsonView problem) {
  const bool is_box = problem["code"].is(JsonType::string) && problem["detail"].is(JsonType::string);
  const bool blames_record = outcome.verdict == Verdict::rejected || outcome.verdict == Verdict::failed;
  if (outcome.verdict == Verdict::gone || (blames_record && outcome.status != too_large)) {
    outcome.verdict = Verdict::unavailable;
  }
  if (!is_box) return;
  if (outcome.status == not_found || outcome.status == method_not_allowed) {
    outcome.error = "The other box knows no peers. Its release is 0.2.0 or older, or the url is more than its address";
    return;
  }
  outcome.error = fmt::format("The other box answered {}: {}", outcome.status, printable(problem["detail"].string()));
  if (problem["hint"].is(JsonType::string)) outcome.error += ". " + printable(problem["hint"].string());
  outcome.is_own_error = true;
}

Answer answer_of(HttpReply reply, Notes* notes) {
  if (reply.breakage && reply.status / 100 == 2) reply.failure = reply.breakage;
  Answer answer{.body = body_of(reply)};
  // Each delivery gets a copy of it, and there is room left for masking a secret at the edge.
  reply.body.resize(clip(reply.body, 2 * limits::excerpt_bytes_max).size());
  answer.outcome = outcome_of(std::move(reply));
  if (!answer.is_ok()) {
    explain_refusal(answer.outcome, answer.body.view());
    return answer;
  }
  answer.outcome.excerpt.clear();
  const JsonView standing = answer.body.view()["standing"];
  if (!standing["mark"].is(JsonType::string) || standing["batches"].integer().value_or(-1) < 0) {
    answer.outcome.verdict = Verdict::unavailable;
    answer.outcome.error = "What answers at the url is no box that this release can work with";
  } else if (notes != nullptr) {
    take_note(*notes, answer.body.view());
  }
  return answer;
}

}  // namespace

Uplink::Uplink(Address address, Carry carry, std::shared_ptr<Self> self, std::shared_ptr<Notes> notes)
    : address_(std::move(address)), carry_(std::move(carry)), self_(std::move(self)), notes_(std::move(notes)) {
  self_->want();
}

Network::Cancel Uplink::ask(std::string_view path, const Members& members, std::function<void(Answer)> done) const {
  const auto caller = self_->caller();
  if (!caller) {
    done({{.verdict = Verdict::deferred,
           .error = "The box has yet to note that it has started",
           .retry_after = start_patience,
           .is_own_error = true}});
    return [] {};
  }
  JsonWriter out;
  out.begin_object().field("protocol", protocol).field("caller", *caller);
  if (notes_) out.field("standing", noted_in(*notes_).to_json());
  members(out);

  HttpRequest request{.link = address_.link,
                      .headers = {"Content-Type: application/octet-stream", "Accept-Encoding: zstd"},
                      .body = pack(out.end_object().take()),
                      .reply_bytes_max = body_bytes_max};
  while (request.link.url.ends_with('/')) request.link.url.pop_back();
  request.link.url += path;
  if (address_.token) request.headers.push_back("Authorization: Bearer " + *address_.token);
  return carry_(std::move(request), [notes = notes_, done = std::move(done)](HttpReply reply) {
    done(answer_of(std::move(reply), notes.get()));
  });
}

}  // namespace outboxd::up
