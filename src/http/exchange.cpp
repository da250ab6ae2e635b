#include "http/exchange.hpp"

#include "json/writer.hpp"

namespace outboxd {

Reply Reply::of_problem(const Problem& problem) {
  JsonWriter out;
  out.begin_object()
      .field("status", problem.code.status)
      .field("code", problem.code.name)
      .field("detail", problem.what());
  if (!problem.hint.empty()) out.field("hint", problem.hint);
  if (!problem.field.empty()) out.field("field", problem.field);
  if (problem.op) out.field("op", problem.op);
  Reply reply{problem.code.status, out.end_object().take(), "application/problem+json"};
  if (reply.status == 503) reply.headers.emplace_back("Retry-After", "1");
  if (reply.status == 507) reply.headers.emplace_back("Retry-After", "10");
  return reply;
}

}  // namespace outboxd
