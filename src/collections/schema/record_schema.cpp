#include "collections/schema/record_schema.hpp"

// Without this, Valijson aborts where it would throw.
#define VALIJSON_USE_EXCEPTIONS 1

#include <fmt/core.h>

#include <deque>
#include <valijson/schema_parser.hpp>
#include <valijson/validator.hpp>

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
constexpr std::size_t path_shown_bytes = 512;

using Parts = std::deque<valijson::Schema>;

/// The names and numbers that lead from `outer` to `inner`, whose text lies within that of `outer`.
std::vector<std::string> steps_to(JsonView outer, JsonView inner) {
  const auto reaches = [&](JsonView child) { return inner.text().data() <= &child.text().back(); };
  std::vector<std::string> steps;
  while (outer.text().data() != inner.text().data()) {
    if (outer.is(JsonType::object)) {
      const auto members = outer.members();
      const auto member = std::ranges::find_if(members, reaches, &JsonMember::value);
      steps.push_back(member->key.string());
      outer = member->value;
    } else {
      const auto elements = outer.elements();
      const auto element = std::ranges::find_if(elements, reaches);
      steps.push_back(std::to_string(element - elements.begin()));
      outer = *element;
    }
  }
  return steps;
}

/// One pass over one record. The library only says whether a value fits. Every failure that it can report goes back to
/// an `OwnConstraint`, which names the cause.
class Check : public WorkBudget {
 public:
  Check(const Parts& parts, JsonView record)
      : WorkBudget(effort_base + effort_per_byte * record.text().size()), parts_(parts), record_(record) {}

  /// A trial only asks: what fails in it is not thereby a fault of the record.
  bool apply(std::size_t part, const JsonNode& node, int levels, bool is_trial) {
    if ((levels_ += levels) > levels_max) throw Exhausted();
    spend(step + node.path_units);
    const bool was_trial = std::exchange(is_trial_, is_trial_ || is_trial);
    const bool holds = validator_.validate(parts_[part], JsonAdapter(node), nullptr);
    is_trial_ = was_trial;
    levels_ -= levels;
    return holds;
  }

  bool is_trial() const { return is_trial_; }

  /// Blames `value`, or the member that it lacks.
  Problem violation(JsonView value, std::string_view complaint, const std::string* lacked = nullptr) const {
    std::vector<std::string> steps = steps_to(record_, value);
    if (lacked != nullptr) steps.push_back(*lacked);
    const std::string field(clip(join({steps.begin(), steps.end()}, "."), path_shown_bytes));
    Problem problem(code::schema_violation, printable(fmt::format("The record breaks the collection's schema: {} {}",
                                                                  field.empty() ? "it" : field, complaint)));
    problem.field = field;
    return problem;
  }

 private:
  const Parts& parts_;
  JsonView record_;
  valijson::Validator validator_;
  int levels_ = 0;
  bool is_trial_ = false;
};

class OwnConstraint final : public valijson::constraints::PolyConstraint {
 public:
  explicit OwnConstraint(const OwnKeywords& own) : own_(own) {}

  bool validate(const valijson::adapters::Adapter& target, const std::vector<std::string>& /*path*/,
                valijson::ValidationResults* /*errors*/) const override {
    const JsonNode& node = static_cast<const JsonAdapter&>(target).node();
    auto& check = static_cast<Check&>(*node.budget);
    check.spend(WorkBudget::step + node.path_units);
    for (const ValueRule& rule : own_.rules) {
      if (!rule.holds(node.json, check)) return fail(check, node.json, rule.complaint);
    }
    if (const std::string* name = first_lacked(check, node.json)) return fail(check, node.json, "is required", name);
    for (const auto& [part, complaint] : own_.judged) {
      if (!check.apply(part, node, own_.levels, true)) return fail(check, node.json, complaint);
    }
    if (own_.reference && !check.apply(*own_.reference, node, own_.levels, own_.is_condition)) return false;
    if (!own_.property_names && !own_.additional_properties && own_.pattern_properties.empty()) return true;
    return std::ranges::all_of(node.json.members(),
                               [&](const JsonMember& member) { return member_holds(check, node, member); });
  }

 private:
  /// Throws if this settles that the record does not fit.
  bool fail(const Check& check, JsonView value, std::string_view complaint, const std::string* lacked = nullptr) const {
    if (check.is_trial() || own_.is_condition) return false;
    throw check.violation(value, complaint, lacked);
  }

  const std::string* first_lacked(Check& check, JsonView object) const {
    if (own_.required.empty() || !object.is(JsonType::object)) return nullptr;
    std::vector<std::string> present;
    for (const JsonMember& member : object.members()) present.push_back(member.key.string());
    check.spend(object.text().size() + WorkBudget::step * present.size());
    std::ranges::sort(present);
    const auto has = [&](const std::string& name) {
      check.spend(WorkBudget::step);
      return std::ranges::binary_search(present, name);
    };
    for (const auto& [beside, names] : own_.required) {
      if (beside && !has(*beside)) continue;
      if (const auto lacked = std::ranges::find_if_not(names, has); lacked != names.end()) return &*lacked;
    }
    return nullptr;
  }

  bool member_holds(Check& check, const JsonNode& object, const JsonMember& member) const {
    const std::string name = member.key.string();
    const auto holds = [&](std::size_t part, JsonView value, bool is_trial = false) {
      return check.apply(part, object.child(value, name.size()), own_.levels, is_trial || own_.is_condition);
    };
    check.spend(member.value.text().size() + object.path_units);
    if (own_.property_names && !holds(*own_.property_names, member.key, true)) {
      return fail(check, member.value, "has a name that propertyNames does not allow");
    }
    bool is_described = std::ranges::binary_search(own_.properties, name);
    for (const auto& [pattern, part] : own_.pattern_properties) {
      if (!pattern.holds(member.key, check)) continue;
      if (!holds(part, member.value)) return false;
      is_described = true;
    }
    return is_described || !own_.additional_properties || holds(*own_.additional_properties, member.value);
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
  if (!check.apply(0, {record, &check}, 1, false)) throw check.violation(record, "does not fit");
  return static_cast<std::int64_t>(check.spent());
} catch (const WorkBudget::Exhausted&) {
  throw Problem(code::schema_violation, "The collection's schema takes too much work to check for this record",
                "Simplify the schema: its $refs or alternatives multiply, or a large pattern meets a long text.");
}

}  // namespace outboxd
