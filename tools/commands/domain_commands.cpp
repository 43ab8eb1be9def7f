#include <fmt/format.h>

#include "create-service/base/json.hpp"
#include "create-service/base/urls/app_link.hpp"
#include "tools/commands/commands.hpp"

namespace edgelink {
namespace {

int print_domains(const Arguments& arguments, const std::vector<Domain>& domains) {
  Json json = Json::array();
  std::vector<std::vector<std::string>> rows{{"HOST", "BASE URL", "CASE", "FROM"}};
  for (const Domain& domain : domains) {
    json.push_back(domain_json(domain));
    rows.push_back({domain.host, domain.base_url, domain.ignore_case ? "ignored" : "matters",
                    domain.key.empty()     ? "base_url"
                    : domain.from_settings ? "settings"
                                           : "database"});
  }
  arguments.has("--json") ? print_json(json) : print_table(rows);
  return 0;
}

// `domains add` takes a URL, so people give one to the other commands too.
std::string host_in(const Arguments& arguments) {
  const std::string& typed = arguments.text("HOST");
  return url_scheme(typed).starts_with("http") ? domain_at("HOST", typed).host : typed;
}

int run_domains_add(Service& service, const Arguments& arguments) {
  return print_domains(arguments, service.domain_changes().add(arguments.list("URL"),
                                                               arguments.has("--ignore-case")));
}

int run_domains_set(Service& service, const Arguments& arguments) {
  if (arguments.has("--ignore-case") && arguments.has("--match-case"))
    throw UsageError("give --ignore-case or --match-case, not both");
  std::optional<bool> ignore_case;
  if (arguments.has("--ignore-case") || arguments.has("--match-case"))
    ignore_case = arguments.has("--ignore-case");

  return print_domains(
      arguments, {service.domain_changes().set(host_in(arguments), arguments.optional_text("--url"),
                                               ignore_case)});
}

int run_domains_list(Service& service, const Arguments& arguments) {
  return print_domains(arguments, service.domains().all());
}

int run_domains_remove(Service& service, const Arguments& arguments) {
  service.domain_changes().remove(host_in(arguments));
  fmt::print("Removed {}.\n", printable(arguments.text("HOST")));
  return 0;
}

}  // namespace

std::vector<Command> domain_commands() {
  const Option host{.name = "HOST", .help = "The short domain.", .required = true};
  const Option ignore_case{
      .name = "--ignore-case",
      .help = "Let /ABC and /abc be the same link, as QR codes in capitals need."};
  return {
      {.name = "domains add",
       .summary = "Add short domains.",
       .details = "Nothing needs a restart. The edges need only a certificate for each.",
       .options = {{.name = "URL",
                    .help = "What its short links start with, such as https://go.example.",
                    .required = true,
                    .repeats = true},
                   ignore_case,
                   json_option()},
       .run = run_domains_add},
      {.name = "domains set",
       .summary = "Change a short domain.",
       .details = "A change that would break a link is refused, and the codes are named.",
       .options = {host,
                   {.name = "--url", .value = "URL", .help = "Another base URL, on the same host."},
                   ignore_case,
                   {.name = "--match-case", .help = "Let case matter again."},
                   json_option()},
       .run = run_domains_set},
      {.name = "domains list",
       .summary = "List the short domains.",
       .options = {json_option()},
       .run = run_domains_list},
      {.name = "domains remove",
       .summary = "Remove a short domain that has no links.",
       .options = {host},
       .run = run_domains_remove}};
}

}  // namespace edgelink
