#pragma once

#include <functional>
#include <initializer_list>
#include <string>
#include <vector>

#include "cli/client.hpp"
#include "json/writer.hpp"

namespace outboxd {

// What the commands that talk to a server have in common. A flag such as `--id-field` stands for the API's `id_field`.

/// `own`, `--json`, and the options of every client.
std::vector<Option> reply_options(std::vector<Option> own = {});
/// The same, and `--limit`.
std::vector<Option> list_options(std::vector<Option> own = {});
Option dry_run_option();
Option through_option();
Option if_match_option();
Option where_option();
Option sort_option();
Option zone_option();

/// Throws a `UsageError` unless the flag, if given, is a whole number of at least `least`.
std::optional<std::int64_t> number_option(const Arguments& arguments, const std::string& flag, std::int64_t least);
/// `&name=value` for each of the flags that was given.
std::string query_of(const Arguments& arguments, std::initializer_list<std::string> flags);
/// A string member for each of the flags that was given.
void write_strings(JsonWriter& out, const Arguments& arguments, std::initializer_list<std::string> flags);

/// A JSON object that is given as it is, as the path of a file, or as `-` for standard input.
std::string read_fields(const std::string& given);

/// Prints the reply as it came if `--json` was given, and says whether it did.
bool print_if_json(const Arguments& arguments, const JsonText& reply);

/// `--if-match` as a header, from the bare tag that `print_settings` prints. Empty if it is not given.
std::string tag_in(const Arguments& arguments);
/// Sends a request whose reply is a destination or a source, and prints its fields, status and tag.
int print_settings(const Arguments& arguments, ClientRequest request);

/// An action that answers with one count.
struct CountedAction {
  std::string target;
  /// The reply's member, such as `redriven`.
  std::string count;
  /// As in `Redrove` and `Would redrive`.
  std::string did;
  std::string would;
  std::string one;
  std::string many;
};

/// Ends `body`, an open object, with `dry_run` and `through`, and sends it. A dry run for people also asks for the
/// bound.
JsonText send_bounded(const Arguments& arguments, const std::string& target, JsonWriter& body);
/// After a dry run, tells people on standard error how to act on what was counted and no more.
void suggest_bound(const Arguments& arguments, const JsonText& reply);
/// Sends `body` so, and says how many there were. Returns the exit code.
int run_counted(const Arguments& arguments, const CountedAction& action, JsonWriter& body);

struct ListLayout {
  std::string path;
  /// From `query_of`.
  std::string query;
  std::vector<std::string> headings;
  std::function<std::vector<std::string>(JsonView item)> cells;
  /// Printed instead of an empty table.
  std::string nothing;
};

/// Prints a list over all its pages, up to `--limit`, as a table or as JSON. Returns the exit code.
int print_list(const Arguments& arguments, const ListLayout& listing);

}  // namespace outboxd
