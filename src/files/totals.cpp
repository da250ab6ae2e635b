#include "files/totals.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>

#include "base/text.hpp"
#include "base/unicode.hpp"

namespace outboxd {
namespace {

constexpr std::size_t label_bytes_max = 80;

constexpr std::string_view total_words =
    "total totals totale totali totales totais totaux totaal totalen totalt totalisation totalsumme totalsum totalna "
    "subtotal grandtotal eindtotaal sum sums summe summen summa suma sumă soma somma somme som gesamt gesamtsumme "
    "gesamtbetrag gesamtergebnis insgesamt zusammen endsumme zwischensumme ergebnis alt ialt sammenlagt samlet "
    "sammanlagt samtals alls yhteensä yht kokku kopā kopsumma viso razem ogółem łącznie celkem součet spolu celkom "
    "súčet összesen összeg végösszeg mindösszesen skupaj vsota ukupno zbroj svega gjithsej totali toplam yekun cəmi "
    "jami jumlah kabuuan tổng cộng jumla guztira cyfanswm iomlán totalo ensemble "
    "итого итог всего сумма всього усього разом підсумок сума усяго общо укупно збир вкупно барлығы жиыны нийт "
    "σύνολο συνολο σύνολα συνολα άθροισμα ընդամենը ჯამი სულ "
    "المجموع مجموع الإجمالي الاجمالي إجمالي اجمالي جمع کل میزان סהכ סך סיכום סכום "
    "कुल योग एकूण মোট கூடுதல் மொத்தம் మొత్తం ಒಟ್ಟು ആകെ કુલ ਕੁੱਲ जम्मा එකතුව ድምር ጠቅላላ "
    "รวม รวมทั้งหมด รวมทั้งสิ้น ยอดรวม ผลรวม ລວມ សរុប စုစုပေါင်း "
    "合計 合计 総計 總計 总计 小計 小计 総合計 合計金額 合计金额 総額 总额 總額 总和 總和 共计 共計 总数 總數 計 计 "
    "집계 합계 총계 총합 총합계 소계 계 σ";

/// They may stand beside one of the above, as in `Grand total` or `I alt`. Others make a name, as in `Total Recall`.
constexpr std::string_view company_words =
    "grand sub net gross all overall of the for amount sales due value items year month week day general général "
    "generale geral generală genel gran complessivo netto brutto ht ttc i iš общий общая загальна γενικό γενικο "
    "הכל הכול الكلي العام keseluruhan besar";

std::set<std::string> folded_set(std::string_view words) {
  std::set<std::string> set;
  for (const std::string_view word : split(words, ' ')) set.insert(fold_name(word));
  return set;
}

std::vector<std::string> words_in(std::string_view label) {
  std::string folded = fold_name(label);
  // Hebrew abbreviates with a quote inside the word.
  for (const char* mark : {"\"", "״"}) replace_all(folded, mark, "");
  std::vector<std::string> words(1);
  for (std::string_view rest = folded; !rest.empty();) {
    const auto [code, bytes] = first_character(rest);
    if (is_letter(code)) {
      words.back() += rest.substr(0, bytes);
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
    rest.remove_prefix(bytes);
  }
  if (words.back().empty()) words.pop_back();
  return words;
}

bool says_total(std::string_view label, const CsvHeader& header) {
  static const auto totals = folded_set(total_words);
  static const auto company = folded_set(company_words);
  if (label.size() > label_bytes_max) return false;
  const auto words = words_in(label);
  // Chinese and Japanese space a short label out to fill its cell.
  if (words.size() == 2 && !is_ascii(label) && totals.contains(words[0] + words[1])) return true;
  const auto is_total = [&](const std::string& word) { return totals.contains(word); };
  const auto fits = [&](const std::string& word) {
    return is_total(word) || company.contains(word) ||
           std::ranges::any_of(header.columns, [&](const CsvColumn& column) { return fold_name(column.name) == word; });
  };
  return std::ranges::any_of(words, is_total) && std::ranges::all_of(words, fits);
}

bool has_digit(std::string_view text) { return text.find_first_of("0123456789") != std::string_view::npos; }

double as_double(const std::string& number) {
  double value = NAN;
  std::from_chars(number.data(), number.data() + number.size(), value);
  return value;
}

}  // namespace

ColumnSums::Cell ColumnSums::read(std::string_view text) {
  Cell cell{trim(text)};
  if (cell.text == "-") cell.text = {};
  if (cell.text.size() > label_bytes_max || !has_digit(cell.text)) return cell;
  const Readings readings = read_number(cell.text);
  if (readings.is_empty()) return cell;
  cell.amount = {as_double(readings.first), as_double(readings.second)};
  const std::string& number = readings.first.empty() ? readings.second : readings.first;
  if (const auto point = number.find('.'); point != std::string::npos) {
    cell.rounding = 0.5 * std::pow(10.0, -static_cast<double>(number.size() - point - 1));
  }
  return cell;
}

std::optional<std::size_t> ColumnSums::add(const std::vector<std::string>& cells) {
  std::vector<Cell> row(columns_.size());
  for (std::size_t at = 0; at < std::min(cells.size(), row.size()); ++at) row[at] = read(cells[at]);
  const auto verdict = judge(row);

  ++rows_;
  for (std::size_t at = 0; at < row.size(); ++at) {
    const Cell& cell = row[at];
    Column& column = columns_[at];
    if (cell.text.empty()) continue;
    ++column.filled;
    column.with_digits += has_digit(cell.text) ? 1 : 0;
    column.bytes_min = std::min(column.bytes_min, cell.text.size());
    column.bytes_max = std::max(column.bytes_max, cell.text.size());
    if (!cell.amount) continue;
    ++column.numbers;
    column.sum = {column.sum[0] + (*cell.amount)[0], column.sum[1] + (*cell.amount)[1]};
  }
  return verdict;
}

bool ColumnSums::adds_up(std::size_t column, const Cell& cell, double tolerance) const {
  if (!cell.amount || columns_[column].numbers == 0) return false;
  const auto agrees = [&](std::size_t notation) {
    const double sum = columns_[column].sum.at(notation);
    return std::abs(sum - cell.amount->at(notation)) <= tolerance + std::abs(sum) * 1e-12;
  };
  return agrees(0) || agrees(1);
}

std::optional<std::size_t> ColumnSums::judge(const std::vector<Cell>& cells) const {
  std::optional<std::size_t> near_sum;
  std::vector<std::size_t> labels;
  std::size_t numbers = 0;
  std::size_t exact_sums = 0;
  bool has_gap = false;
  for (std::size_t at = 0; at < cells.size(); ++at) {
    const Cell& cell = cells[at];
    if (cell.text.empty()) {
      has_gap = has_gap || (rows_ > 0 && columns_[at].filled == rows_);
    } else if (!cell.amount) {
      labels.push_back(at);
    } else if (std::ranges::count(header_.id_columns, at) > 0 && columns_[at].numbers == rows_) {
      return std::nullopt;
    } else {
      ++numbers;
      // A spreadsheet adds up the values behind the rounded ones that it shows.
      const double rounding = cell.rounding * std::sqrt(static_cast<double>(rows_) + 1) * 2;
      if (!near_sum && adds_up(at, cell, rounding)) near_sum = at;
      if (adds_up(at, cell, 0) && columns_[at].numbers > 1 && (*cell.amount)[0] != 0) ++exact_sums;
    }
  }
  const bool is_numbered = numbers > 1 && cells[0].amount && cells[0].text == std::to_string(rows_ + 1) &&
                           2 * columns_[0].sum[0] == static_cast<double>(rows_) * static_cast<double>(rows_ + 1);
  if (!near_sum || is_numbered) return std::nullopt;
  const auto is_total = [&](std::size_t at) { return says_total(cells[at].text, header_); };
  if (!labels.empty() && std::ranges::all_of(labels, is_total)) return near_sum;

  if (exact_sums < numbers || labels.size() > 1) return std::nullopt;
  if (labels.empty()) return has_gap ? near_sum : std::nullopt;
  const std::string_view label = cells[labels.front()].text;
  const Column& above = columns_[labels.front()];
  const bool stands_out = label.ends_with(':') || (above.with_digits == rows_ && !has_digit(label));
  const bool is_like_the_others = above.bytes_min == label.size() && above.bytes_max == label.size();
  const bool is_sparse = has_gap && !is_like_the_others && !has_digit(label) && exact_sums > 1;
  return stands_out || is_sparse ? near_sum : std::nullopt;
}

}  // namespace outboxd
