#include <fmt/format.h>

#include "create-service/base/json.hpp"
#include "create-service/base/urls/target_url.hpp"
#include "tools/commands/commands.hpp"

namespace edgelink {
namespace {

void print_domains(const Arguments& arguments, const std::vector<Domain>& domains) {
  Json json = Json::array();
  std::vector<std::vector<std::string>> rows{{"HOST", "BASE URL", "CASE", "FROM", "MORE"}};
  for (const Domain& domain : domains) {
    json.push_back(domain_json(domain));
    std::vector<std::string> more;
    for (const char* name : {"aliases", "owners", "root_url", "not_found_url", "expired_url"}) {
      const Json& value = json.back()[name];
      if (!value.is_null() && (!value.empty() || name == std::string_view("owners")))
        more.push_back(fmt::format("{}={}", name, json_text(value)));
    }
    rows.push_back({domain.host, domain.base_url, domain.ignore_case ? "ignored" : "matters",
                    domain.key.empty()     ? "base_url"
                    : domain.from_settings ? "settings"
                                           : "database",
                    fmt::to_string(fmt::join(more, " "))});
  }
  arguments.has("--json") ? print_json(json) : print_table(rows);
}

// `domains add` takes a URL, so people give one to the other commands too.
std::string host_in(const Arguments& arguments, const char* name = "HOST") {
  const std::string& typed = arguments.text(name);
  return url_scheme(typed).starts_with("http") ? domain_at(name, typed).host : typed;
}

std::vector<Option> domain_options() {
  return {{.name = "--ignore-case",
           .help = "Let /ABC and /abc be the same link, as QR codes in capitals need."},
          {.name = "--owner",
           .value = "OWNER",
           .help = "Let only these owners, and admins, make links on it.",
           .repeats = true},
          {.name = "--root-url", .value = "URL", .help = "Where its bare name leads."},
          {.name = "--not-found-url", .value = "URL", .help = "Where an unknown code leads."},
          {.name = "--expired-url", .value = "URL", .help = "Where an expired link leads."},
          json_option()};
}

// "root_url" gives "root-url".
std::string option_word(std::string field) {
  std::ranges::replace(field, '_', '-');
  return field;
}

void read_domain_options(const Arguments& arguments, Domain& domain) {
  if (arguments.has("--ignore-case")) domain.ignore_case = true;
  if (arguments.has("--owner")) domain.owners = arguments.list("--owner");
  for (const auto& [name, url] : kDomainFallbacks) {
    if (auto given = arguments.optional_text("--" + option_word(name))) domain.*url = given;
  }
}

void run_domains_add(Service& service, const Arguments& arguments) {
  const DomainChanges& changes = service.domain_changes();
  const auto edit = std::bind_front(read_domain_options, std::cref(arguments));
  if (!arguments.has("--alias-of"))
    return print_domains(arguments, changes.add(arguments.list("URL"), operator_caller(), edit));
  Domain asked;
  edit(asked);
  if (asked != Domain()) throw UsageError("an alias has its domain's case, owners and fallbacks");
  print_domains(arguments, {changes.add_aliases(host_in(arguments, "--alias-of"),
                                                arguments.list("URL"), operator_caller())});
}

void run_domains_set(Service& service, const Arguments& arguments) {
  if (arguments.has("--ignore-case") && arguments.has("--match-case"))
    throw UsageError("give --ignore-case or --match-case, not both");
  const auto edit = [&](Domain& domain) {
    for (const std::string& word : arguments.list("--clear")) {
      if (word == "owners") domain.owners.reset();
      for (const auto& [name, url] : kDomainFallbacks) {
        if (word == option_word(name)) (domain.*url).reset();
      }
    }
    if (arguments.has("--match-case")) domain.ignore_case = false;
    domain.base_url = arguments.optional_text("--url").value_or(domain.base_url);
    read_domain_options(arguments, domain);
  };
  const Duration timeout = arguments.duration("--timeout");
  const Domain changed = service.domain_changes().set(host_in(arguments), operator_caller(), edit);
  if (!arguments.has("--wait")) return print_domains(arguments, {changed});
  prove_domain_change(service, arguments, timeout);
}

void run_domains_list(Service& service, const Arguments& arguments) {
  print_domains(arguments, service.domains().all());
}

void run_domains_remove(Service& service, const Arguments& arguments) {
  service.domain_changes().remove(host_in(arguments), operator_caller());
  fmt::print("Removed {}.\n", printable(arguments.text("HOST")));
}

}  // namespace

std::vector<Command> domain_commands() {
  const Option host{.name = "HOST", .help = "The short domain.", .required = true};
  return {{.name = "domains add",
           .summary = "Add short domains.",
           .details = "Nothing needs a restart. The edges need only a certificate for each.",
           .options =
               options_of({{{.name = "URL",
                             .help = "What its short links start with, such as https://go.example.",
                             .required = true,
                             .repeats = true},
                            {.name = "--alias-of",
                             .value = "HOST",
                             .help = "Make it another name for this domain."}},
                           domain_options()}),
           .run = run_domains_add},
          {.name = "domains set",
           .summary = "Change a short domain.",
           .details = "A change that would break a link is refused, and the codes are named.",
           .options = options_of(
               {{host,
                 {.name = "--url", .value = "URL", .help = "Another base URL, on the same host."},
                 {.name = "--match-case", .help = "Let case matter again."},
                 {.name = "--clear",
                  .value = "WHAT",
                  .help = "Unset this.",
                  .repeats = true,
                  .choices = {"owners", "root-url", "not-found-url", "expired-url"}}},
                wait_options(),
                domain_options()}),
           .run = run_domains_set},
          {.name = "domains list",
           .summary = "List the short domains.",
           .options = {json_option()},
           .run = run_domains_list},
          {.name = "domains remove",
           .summary = "Remove an alias, or a short domain that has no links.",
           .options = {host},
           .run = run_domains_remove}};
}

}  // namespace edgelink
