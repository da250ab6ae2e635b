#include "model/query/where.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "json/writer.hpp"
#include "model/limits.hpp"

namespace outboxd {
namespace {

using Operator = FieldCondition::Operator;

Problem invalid(const std::string& place, std::string_view complaint) {
  Problem problem(code::invalid_field, fmt::format("{} {}", printable(place), complaint));
  problem.field = place;
  return problem;
}

std::string_view word_in_brackets(std::string_view name, std::size_t bracket) {
  return name.substr(bracket + 1, name.size() - bracket - (name.ends_with(']') ? 2 : 1));
}

/// Where its bracket opens. Brackets also stand in the names of fields, such as `Weight [kg]`, `tags[]` and `items[0]`.
std::optional<std::size_t> find_operator(std::string_view name) {
  const std::size_t bracket = name.rfind('[');
  if (bracket == std::string_view::npos || bracket == 0 || name[bracket - 1] == ' ') return std::nullopt;
  const std::string_view word = word_in_brackets(name, bracket);
  if (word.empty() || word.find_first_not_of("abcdefghijklmnopqrstuvwxyz$<=>!") != std::string_view::npos) {
    return std::nullopt;
  }
  return bracket;
}

Operator read_operator(std::string_view name, const std::string& place, std::string_view advice) {
  const auto known = FieldCondition::operator_named(name);
  if (known) return *known;
  throw invalid(place,
                fmt::format("has {}, which is none of {}; {}", quote(name), FieldCondition::operator_names, advice));
}

void add(FieldCondition& condition, Operator test, const std::vector<JsonView>& operands, const std::string& place) {
  if (const auto complaint = condition.add(test, operands)) throw invalid(place, *complaint);
}

FieldCondition read_condition(FieldCondition condition, JsonView wanted, const std::string& place) {
  if (!wanted.is(JsonType::object)) {
    add(condition, Operator::equal, {wanted}, place);
    return condition;
  }
  if (wanted.members().empty()) throw invalid(place, "needs a value or an operator");
  for (const auto& [name, operand] : wanted.members()) {
    if (name.string() == "changed") {
      if (!operand.is(JsonType::boolean)) throw invalid(place, R"(needs true or false after "changed")");
      condition.ask_changed(operand.is_true());
      continue;
    }
    const Operator test = read_operator(name.string(), place, "reach into an object with a dotted path");
    if (test == Operator::one_of && !operand.is(JsonType::array)) throw invalid(place, R"(needs a list after "in")");
    add(condition, test, test == Operator::one_of ? operand.elements() : std::vector{operand}, place);
  }
  return condition;
}

FieldPath read_path(std::string_view name, const std::string& place) {
  if (name.starts_with('.')) return FieldPath::in_data(name.substr(1));
  FieldPath path = FieldPath::in_record(name);
  if (path.has_empty_name()) throw invalid(place, "has an empty name in its path");
  const auto is_botched = [](std::string_view step) { return step == "**" || step.find("[*]") != std::string::npos; };
  if (std::ranges::any_of(split(name, '.'), is_botched)) {
    throw invalid(place, "needs its * between dots, as in lines.*.sku");
  }
  return path;
}

void refuse_contradiction(const FieldCondition& condition, const std::string& place) {
  if (const auto why = condition.contradiction()) throw invalid(place, "can match nothing: it " + *why);
}

std::optional<JsonText> parse_if_json(std::string_view text, int levels_max) try {
  return JsonText::parse(text, levels_max);
} catch (const Problem&) {
  return std::nullopt;
}

/// A URL has no types, so `42` stands for the string and for the number.
void append_readings(std::vector<JsonText>& readings, std::string_view text) {
  readings.push_back(JsonWriter().value(text).take_json());
  const auto literal = parse_if_json(text, 0);
  if (literal && !literal->view().is(JsonType::string)) readings.push_back(*literal);
}

std::vector<JsonText> read_short_operands(Operator test, const std::string& text, const std::string& place) {
  std::vector<JsonText> operands;
  if (test == Operator::one_of && text.starts_with('[')) {
    const auto list = parse_if_json(text, JsonText::depth_max);
    if (!list) throw invalid(place, "needs values between commas, or a JSON list");
    for (const JsonView element : list->view().elements()) operands.emplace_back(element);
  } else if (test == Operator::one_of) {
    for (const std::string_view item : split(text, ',')) append_readings(operands, item);
  } else if (test == Operator::equal || test == Operator::unequal || test == Operator::contains) {
    append_readings(operands, text);
  } else {
    operands.push_back(parse_if_json(text, 0).value_or(JsonWriter().value(text).take_json()));
  }
  return operands;
}

}  // namespace

Where Where::of_records(JsonView json, Zone zone) {
  if (!json.is(JsonType::object)) throw invalid("where", "must be a JSON object");
  Where where(std::move(zone));
  for (const auto& [name, wanted] : json.members()) where.read_member(name.string(), wanted, Subject::records, "where");
  where.refuse_if_too_large();
  return where;
}

Where Where::of_events(JsonView json) {
  Where where;
  for (const auto& [name, wanted] : json.members()) where.read_member(name.string(), wanted, Subject::events, "where");
  return where;
}

void Where::read_member(const std::string& name, JsonView wanted, Subject subject, const std::string& place) {
  const std::string here = place + '.' + name;
  if (name == "$or") return read_choice(wanted, subject, here);
  if (name.starts_with('$') && wanted.is(JsonType::array)) {
    throw invalid(here, "is not known: there is $or, and conditions side by side must all hold");
  }
  // An event has no record's id or source, so there the name is a field's.
  const bool is_field = subject == Subject::events && (name == "@id" || name == "@source");
  FieldPath path = is_field ? FieldPath::in_data(name) : read_path(name, here);
  if (subject == Subject::events && path.is_time()) {
    throw invalid(here,
                  "is for lists of records: a destination sees only an event's data. For a field of that name, put a "
                  "dot before it");
  }
  conditions_.push_back(read_condition({std::move(path), zone_}, wanted, here));
  if (subject == Subject::events) return;
  if (conditions_.back().asks_changed()) {
    throw invalid(here, R"(has "changed", which is for destinations: a list sees no write)");
  }
  refuse_contradiction(conditions_.back(), here);
}

void Where::read_choice(JsonView alternatives, Subject subject, const std::string& place) {
  constexpr std::string_view complaint = R"(needs a list of conditions, as in [{"till":1},{"total":{"gt":100}}])";
  std::vector<Where> choice;
  for (const JsonView alternative : alternatives.elements()) {
    const std::string here = fmt::format("{}.{}", place, choice.size());
    Where& where = choice.emplace_back(zone_);
    for (const auto& [name, wanted] : alternative.members()) where.read_member(name.string(), wanted, subject, here);
    if (where.empty()) throw invalid(place, complaint);
  }
  if (choice.empty()) throw invalid(place, complaint);
  choices_.push_back(std::move(choice));
}

void Where::add_short_form(std::string_view name, const std::string& text) {
  const std::string place = "where." + std::string(name);
  Operator test = Operator::equal;
  if (const auto bracket = find_operator(name)) {
    if (!name.ends_with(']')) throw invalid(place, "needs a ] after its operator");
    test =
        read_operator(word_in_brackets(name, *bracket), place, "use where=JSON for a field with brackets in its name");
    name = name.substr(0, *bracket);
    if (find_operator(name))
      throw invalid(place,
                    "takes one operator; give the parameter again for another, or use where=JSON for a field with "
                    "brackets in its name");
  }
  if (name == "$or") throw invalid(place, "can only be written as where=JSON");
  const FieldPath path = read_path(name, place);
  auto condition = std::ranges::find(conditions_, path, &FieldCondition::path);
  if (condition == conditions_.end()) condition = conditions_.emplace(condition, path, zone_);

  if (!text.empty()) {
    const std::vector<JsonText> operands = read_short_operands(test, text, place);
    std::vector<JsonView> views;
    std::ranges::transform(operands, std::back_inserter(views), &JsonText::view);
    add(*condition, test, views, place);
  } else if (test == Operator::equal || test == Operator::unequal) {
    add(*condition, Operator::filled, {JsonView::trusted(test == Operator::equal ? "false" : "true")}, place);
  } else {
    throw invalid(place, "needs a value after its =");
  }
  refuse_contradiction(*condition, place);
  refuse_if_too_large();
}

bool Where::asks_changed() const {
  return std::ranges::any_of(conditions_, &FieldCondition::asks_changed) ||
         std::ranges::any_of(choices_,
                             [](const auto& choice) { return std::ranges::any_of(choice, &Where::asks_changed); });
}

bool Where::holds(const RecordView& record, const Transition* write) const {
  const auto holds_here = [&](const auto& part) { return part.holds(record, write); };
  return std::ranges::all_of(conditions_, holds_here) &&
         std::ranges::all_of(choices_, [&](const auto& choice) { return std::ranges::any_of(choice, holds_here); });
}

std::size_t Where::size() const {
  std::size_t size = 0;
  // Each step may read the whole record again.
  for (const FieldCondition& condition : conditions_) size += 1 + condition.path().steps() / 8;
  for (const auto& choice : choices_) {
    for (const Where& alternative : choice) size += alternative.size();
  }
  return size;
}

void Where::refuse_if_too_large() const {
  if (size() <= limits::conditions_max) return;
  throw invalid("where",
                fmt::format(R"(has more than {} conditions; "in" takes many values as one)", limits::conditions_max));
}

}  // namespace outboxd
