#include "cli/long_jobs.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "base/units.hpp"
#include "cli/terminal.hpp"

namespace outboxd {
namespace {

constexpr std::size_t line_bytes_max = 16 * mib;
constexpr const char* rerun_hint = "Run it again to finish it: rows that are stored make no second event.";

std::string with_flags(std::string hint) {
  replace_all(hint, "auto_id=true", "--auto-id");
  replace_all(hint, "where, or all=true", "--where, or --all");
  for (const std::string name : {"id_field", "data_field", "charset", "on_error", "decimal", "date_order",
                                 "header_line", "totals", "mode", "at_most"}) {
    std::string flag = "--" + name + ' ';
    std::ranges::replace(flag, '_', '-');
    replace_all(hint, name + '=', flag);
  }
  replace_all(hint, "Send one object a line as application/x-ndjson, and one array of objects as application/json",
              "Use --format ndjson for one object a line, and --format json for one array of objects");
  return hint;
}

}  // namespace

Option at_most_option(const std::string& what) {
  return {"--at-most", "N", "Refuse if more records than this " + what};
}

JsonText with_flags_in_hints(const std::function<JsonText()>& ask) try {
  return ask();
} catch (const Refusal& refusal) {
  throw Refusal(refusal.code.status, refusal.what(), with_flags(refusal.hint), refusal.reply);
}

JsonText follow_job(const Client& client, ClientRequest request, std::string_view count) {
  ProgressBar bar;
  std::string unread;
  JsonText last;
  request.progress = [&](std::int64_t sent) {
    if (request.upload != nullptr && last == JsonText())
      bar.draw("Checking", sent, request.upload_bytes.value_or(0), format_size(sent));
  };
  request.download = [&](std::string_view piece) {
    if (unread.append(piece).size() > line_bytes_max) throw std::runtime_error("The reply is not what was asked for");
    for (auto end = unread.find('\n'); end != std::string::npos; end = unread.find('\n')) {
      last = JsonText::parse(std::string_view(unread).substr(0, end));
      unread.erase(0, end + 1);
      if (const auto done = last.view()["done"].integer()) {
        bar.draw("Writing ", *done, last.view()["total"].integer().value_or(0), counted(*done, "row"));
      }
    }
  };
  return with_flags_in_hints([&] {
    try {
      client.send(request);
    } catch (const NoReply& problem) {
      if (last == JsonText()) throw;
      throw NoReply(problem.what(), rerun_hint);
    }
    const JsonView result = last.view();
    if (result.find("detail")) throw Refusal(503, shown(result["detail"]), shown(result["hint"]), last);
    if (!result.find(count)) throw NoReply("The server did not say how it ended", rerun_hint);
    return last;
  });
}

}  // namespace outboxd
