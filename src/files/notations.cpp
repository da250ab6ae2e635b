#include "files/notations.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace outboxd {
namespace {

constexpr const char* decimal_hint = "Say which mark the file has before its decimals: decimal=point or decimal=comma.";
constexpr const char* order_hint = "Say what comes first in the file's dates: date_order=dmy or date_order=mdy.";

std::size_t index_of(Notation notation) { return static_cast<std::size_t>(notation); }

/// Of a doubtful number: the notation under which its one mark comes before decimals.
Notation notation_without_groups(const Readings& readings) {
  return readings.first.find('.') == std::string::npos ? decimal_comma : decimal_point;
}

}  // namespace

Notations::Key Notations::key_of(const CellValue& value) {
  return {value.type, value.type == CellType::date ? value.readings.mark : "", value.field};
}

std::optional<Notation> Notations::given(const CellValue& value) const {
  if (value.type == CellType::date) return options_.date_order;
  if (options_.decimal || !options_.unescapes || !value.readings.is_doubtful()) return options_.decimal;
  return notation_without_groups(value.readings);
}

bool Notations::learn(const CellValue& value) {
  if (given(value) || value.readings.first == value.readings.second) return true;
  const bool is_number = value.type == CellType::number;
  const Key key = key_of(value);
  Evidence& field = fields_[key];
  const auto keep_first = [&](std::optional<Example>& example) {
    if (!example) example = Example{value.line, std::string(value.text), value.readings};
  };

  if (const auto notation = value.readings.notation_shown()) {
    keep_first(field.shown.at(index_of(*notation)));
    keep_first(file_[{value.type, std::get<1>(key), ""}].shown.at(index_of(*notation)));
    // A decimal point further down would make a bad row of a decimal comma.
    return !is_number || notation == decimal_point;
  }
  if (!is_number || !commas_separate_ || notation_without_groups(value.readings) != decimal_point)
    keep_first(field.doubt);
  return field.shown[0] || field.shown[1];
}

std::optional<Notation> Notations::verdict(const Key& key) const {
  const Evidence* evidence = &fields_.at(key);
  if (!evidence->shown[0] && !evidence->shown[1]) {
    const auto all = file_.find({std::get<0>(key), std::get<1>(key), ""});
    if (all == file_.end()) return std::nullopt;
    evidence = &all->second;
  }
  if (evidence->shown[0] && evidence->shown[1]) return std::nullopt;
  return evidence->shown[0] ? Notation::first : Notation::second;
}

void Notations::check_settled() const {
  std::optional<LineFault> earliest;
  for (const auto& [key, evidence] : fields_) {
    const auto& doubt = evidence.doubt;
    if (!doubt || verdict(key) || (earliest && earliest->line <= doubt->line)) continue;
    std::string detail =
        fmt::format("The column {} holds {}, which is ambiguous: it may be {} or {}", quote(std::get<2>(key)),
                    quote(doubt->text), doubt->readings.first, doubt->readings.second);
    if (const auto& [one, other] = evidence.shown; one && other) {
      detail += fmt::format(", since line {} has {} and line {} has {}", one->line, quote(one->text), other->line,
                            quote(other->text));
    }
    earliest.emplace(doubt->line, detail, std::get<0>(key) == CellType::number ? decimal_hint : order_hint);
  }
  if (earliest) throw LineFault(*earliest);
}

const std::string& Notations::meaning(const CellValue& value) const {
  const Readings& readings = value.readings;
  if (readings.first == readings.second) return readings.first;
  const bool is_number = value.type == CellType::number;
  const auto fault = [&](const std::string& reason) {
    return LineFault(value.line,
                     fmt::format("The column {} holds {}, {}", quote(value.field), quote(value.text), reason),
                     is_number ? decimal_hint : order_hint);
  };

  if (const auto notation = given(value)) {
    if (!readings.under(*notation).empty()) return readings.under(*notation);
    if (is_number)
      throw fault(
          fmt::format("which is not a number with a decimal {}", notation == decimal_point ? "point" : "comma"));
    throw fault(fmt::format("which is not a date with the {} first", notation == day_first ? "day" : "month"));
  }
  const auto notation = readings.notation_shown();
  // Only a point between commas is left with no verdict.
  if (!notation) return readings.under(verdict(key_of(value)).value_or(decimal_point));
  if (is_number && notation == decimal_comma) {
    if (const auto& point = fields_.at(key_of(value)).shown.at(index_of(decimal_point))) {
      throw fault(fmt::format("which is not a number with a decimal point, as {} on line {} is", quote(point->text),
                              point->line));
    }
  }
  return readings.under(*notation);
}

}  // namespace outboxd
