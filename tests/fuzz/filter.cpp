// A filter on the first line, as JSON or as `NAME=text`, and a record on the second.
#include "fuzz/input.hpp"
#include "model/query/where.hpp"

namespace outboxd::test {

void fuzz(std::string_view input) try {
  const auto [filter, data] = split_line(input);
  const JsonText record = JsonText::parse(data);
  const RecordView view{record.view(), "7"};
  if (filter.starts_with('{')) {
    const JsonText json = JsonText::parse(filter);
    Where::of_events(json.view()).holds(view);
    Where::of_records(json.view()).holds(view);
    return;
  }
  const std::size_t equals = filter.find('=');
  Where where;
  where.add_short_form(filter.substr(0, equals), std::string(filter.substr(equals + 1)));
  where.holds(view);
} catch (const Problem&) {
}

}  // namespace outboxd::test
