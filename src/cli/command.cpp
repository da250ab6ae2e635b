// The only file that includes CLI11.
#include "cli/command.hpp"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "base/problem.hpp"
#include "version.h"

namespace outboxd {
namespace {

constexpr std::string_view rest_mark = "--";

void declare(CLI::App& parent, const Command& command) {
  CLI::App* app = parent.add_subcommand(command.name, command.help);
  std::string rest;
  for (const Option& option : command.options) {
    if (option.name == rest_mark) {
      rest = fmt::format("  {} {}  {}\n\n", option.name, option.value, option.help);
      continue;
    }
    if (option.value.empty()) {
      app->add_flag(option.name)->description(option.help);
      continue;
    }
    CLI::Option* declared =
        app->add_option(option.name)->description(option.help)->type_name(option.value)->required(option.required);
    if (option.repeats) declared->expected(1, -1)->take_all()->allow_extra_args(!option.name.starts_with('-'));
  }
  std::string footer;
  for (const std::string& example : command.examples) footer += "\n  " + example;
  app->footer(rest + (footer.empty() ? "" : "Examples:" + footer));
  app->require_subcommand(command.run ? 0 : 1, 1);
  for (const Command& subcommand : command.subcommands) declare(*app, subcommand);
}

int run_chosen(const CLI::App& parent, const std::vector<Command>& commands, Arguments given) {
  const CLI::App& app = *parent.get_subcommands().front();
  const Command& command = *std::ranges::find(commands, app.get_name(), &Command::name);
  for (const Option& option : command.options) {
    if (option.name == rest_mark) continue;
    if (app.count(option.name) > 0) given.values[option.name] = app.get_option(option.name)->results();
  }
  return app.get_subcommands().empty() ? command.run(given) : run_chosen(app, command.subcommands, std::move(given));
}

/// Cuts off the words after `--` if the command takes them. CLI11 would split one such as `[a,b]`.
Arguments take_rest(const std::vector<Command>& commands, int& count, char** arguments) {
  const auto command = count > 1 ? std::ranges::find(commands, arguments[1], &Command::name) : commands.end();
  if (command == commands.end() || std::ranges::count(command->options, rest_mark, &Option::name) == 0) return {};
  char** const end = arguments + count;
  char** const mark = std::find(arguments, end, rest_mark);
  count = static_cast<int>(mark - arguments);
  Arguments rest;
  if (end - mark > 1) rest.values[std::string(rest_mark)].assign(mark + 1, end);
  return rest;
}

int report(std::string_view message, std::string_view hint, int exit_code) {
  fmt::print(stderr, "outboxd: {}\n{}{}", message, hint, hint.empty() ? "" : "\n");
  return exit_code;
}

}  // namespace

std::vector<Option> folder_options(std::vector<Option> own) {
  own.push_back({"--data-dir", "DIR", "The data folder (./outboxd-data)"});
  own.push_back({"--config", "FILE", "A TOML file of settings and destinations"});
  return own;
}

int run_command_line(const std::vector<Command>& commands, int count, char** arguments) {
  CLI::App app("Stores JSON records, and carries every change to webhooks, search, mail and brokers.", "outboxd");
  app.set_version_flag("--version", fmt::format("outboxd {}", OUTBOXD_VERSION));
  app.require_subcommand(0, 1);
  for (const Command& command : commands) declare(app, command);
  try {
    Arguments rest = take_rest(commands, count, arguments);
    app.parse(count, arguments);
    if (!app.get_subcommands().empty()) return run_chosen(app, commands, std::move(rest));
    fmt::print(stderr, "{}", app.help());
    return 2;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  } catch (const UsageError& error) {
    return report(error.what(), "Run with --help for more information.", 2);
  } catch (const Problem& problem) {
    return report(problem.what(), problem.hint, 1);
  } catch (const std::exception& error) {
    return report(error.what(), "", 1);
  }
}

}  // namespace outboxd
