#include "collections/schema/record_schema.hpp"

// Without this, Valijson aborts where it would throw.
#define VALIJSON_USE_EXCEPTIONS 1

#include <fmt/core.h>

#include <deque>
#include <valijson/schema_parser.hpp>
#include <valijson/validation_visitor.hpp>

#include "base/problem.hpp"
#include "base/text.hpp"
#include "collections/schema/json_adapter.hpp"
#include "collections/schema/schema_reader.hpp"

namespace outboxd {
namespace {

constexpr std::size_t effort_base = 400'000;
constexpr std::size_t effort_per_byte = 192;
/// Subschemas that are being applied at once, which bounds the stack.
constexpr int levels_max = 768;
/// The library keeps every error, and only the first is told.
constexpr std::size_t errors_max = 100;
constexpr std::size_t path_shown_bytes = 512;

using Path = std::vector<std::string>;
using Errors = valijson::ValidationResults;
using Parts = std::deque<valijson::Schema>;

struct Explained : std::exception {
  explicit Explained(Errors::Error error) : error(std::move(error)) {}

  Errors::Error error;
};

/// One pass over one record.
class Check : public WorkBudget {
 public:
  Check(const Parts& parts, JsonView record)
      : WorkBudget(effort_base + effort_per_byte * record.text().size()), parts_(parts) {}

  bool apply(std::size_t part, const JsonNode& node, const Path& path, Errors* errors, int levels) {
    if ((levels_ += levels) > levels_max) throw Exhausted();
    spend(step + node.path_units);
    valijson::ValidationVisitor<JsonAdapter> visitor(JsonAdapter(node), path, true, errors, no_patterns_);
    const bool holds = visitor.validateSchema(parts_[part]);
    levels_ -= levels;
    return holds;
  }

 private:
  const Parts& parts_;
  int levels_ = 0;
  std::unordered_map<std::string, std::regex> no_patterns_;
};

class OwnConstraint final : public valijson::constraints::PolyConstraint {
 public:
  explicit OwnConstraint(const OwnKeywords& own) : own_(own) {}

  bool validate(const valijson::adapters::Adapter& target, const Path& path, Errors* errors) const override {
    if (errors != nullptr && errors->numErrors() > errors_max) throw Explained(*errors->begin());
    const JsonNode& node = static_cast<const JsonAdapter&>(target).node();
    auto& check = static_cast<Check&>(*node.budget);
    check.spend(WorkBudget::step + node.path_units);
    for (const ValueRule& rule : own_.rules) {
      if (rule.holds(node.json, check)) continue;
      if (errors != nullptr) errors->pushError(path, rule.complaint);
      return false;
    }
    if (own_.reference && !check.apply(*own_.reference, node, path, errors, own_.levels)) return false;
    if (!own_.property_names && !own_.additional_properties && own_.pattern_properties.empty()) return true;
    return std::ranges::all_of(
        node.json.members(), [&](const JsonMember& member) { return member_holds(check, node, member, path, errors); });
  }

 private:
  bool member_holds(Check& check, const JsonNode& object, const JsonMember& member, Path path, Errors* errors) const {
    const std::string name = member.key.string();
    path.push_back('[' + name + ']');
    const auto holds = [&](std::size_t part, JsonView value, Errors* into) {
      return check.apply(part, object.child(value, name.size()), path, into, own_.levels);
    };
    check.spend(member.value.text().size() + object.path_units);
    if (own_.property_names && !holds(*own_.property_names, member.key, nullptr)) {
      if (errors != nullptr) errors->pushError(path, "has a name that propertyNames does not allow");
      return false;
    }
    bool is_described = std::ranges::binary_search(own_.properties, name);
    for (const auto& [pattern, part] : own_.pattern_properties) {
      if (!pattern.holds(member.key, check)) continue;
      if (!holds(part, member.value, errors)) return false;
      is_described = true;
    }
    return is_described || !own_.additional_properties || holds(*own_.additional_properties, member.value, errors);
  }

  Constraint* cloneInto(void* place) const override { return new (place) OwnConstraint(own_); }
  std::size_t sizeOf() const override { return sizeof(OwnConstraint); }

  const OwnKeywords& own_;
};

class OwnConstraintBuilder final : public valijson::ConstraintBuilder {
 public:
  explicit OwnConstraintBuilder(const std::vector<OwnKeywords>& own) : own_(own) {}

  valijson::constraints::Constraint* make(const valijson::adapters::Adapter& index) const override {
    return new OwnConstraint(own_.at(static_cast<std::size_t>(index.getInteger())));
  }

 private:
  const std::vector<OwnKeywords>& own_;
};

Problem violation(Errors::Error error) {
  // The library blames the object, where a form would mark the field.
  for (const std::string_view opening : {"Missing required property '", "Missing dependency '"}) {
    if (!error.description.starts_with(opening)) continue;
    error.context.push_back(
        '[' + error.description.substr(opening.size(), error.description.size() - opening.size() - 2) + ']');
    error.description = "is required";
  }
  if (error.description.starts_with("Value type")) error.description = "has the wrong type";

  std::vector<std::string_view> steps;
  for (const std::string_view step : error.context) steps.push_back(step.substr(1, step.size() - 2));
  const std::string field(clip(join(steps, "."), path_shown_bytes));
  const bool is_sentence = error.description.ends_with('.');
  if (is_sentence) error.description.pop_back();
  Problem problem(code::schema_violation, printable(fmt::format("The record breaks the collection's schema: {}{} {}",
                                                                field.empty() ? "it" : field,
                                                                is_sentence ? " fails:" : "", error.description)));
  problem.field = field;
  return problem;
}

Problem explain(const Parts& parts, JsonView record) try {
  Check check(parts, record);
  Errors errors;
  check.apply(0, {record, &check}, {}, &errors, 1);
  return violation(errors.numErrors() > 0 ? *errors.begin() : Errors::Error{{}, "does not fit"});
} catch (const Explained& explained) {
  return violation(explained.error);
}

}  // namespace

struct RecordSchema::Compiled {
  explicit Compiled(SplitSchema split) : own(std::move(split.own)) {
    valijson::SchemaParser parser;
    // The parser deletes it.
    parser.addConstraintBuilder(SplitSchema::own_keyword, new OwnConstraintBuilder(own));
    for (const JsonText& part : split.parts) parser.populateSchema(JsonAdapter({part.view()}), parts.emplace_back());
  }

  std::vector<OwnKeywords> own;
  Parts parts;
};

RecordSchema::RecordSchema(JsonView schema) try : compiled_(std::make_unique<Compiled>(split_schema(schema))) {
} catch (const Problem&) {
  throw;
} catch (const std::exception& error) {
  Problem problem(code::invalid_field, "schema cannot be used: " + printable(error.what()));
  problem.field = "schema";
  throw Problem(problem);
}

RecordSchema::~RecordSchema() = default;

std::int64_t RecordSchema::check(JsonView record) const try {
  Check check(compiled_->parts, record);
  if (!check.apply(0, {record, &check}, {}, nullptr, 1)) throw explain(compiled_->parts, record);
  return static_cast<std::int64_t>(check.spent());
} catch (const WorkBudget::Exhausted&) {
  throw Problem(code::schema_violation, "The collection's schema takes too much work to check for this record",
                "Simplify the schema: its $refs or alternatives multiply, or a large pattern meets a long text.");
}

}  // namespace outboxd
