#include <fmt/format.h>

#include <iostream>

#include "common/text.hpp"
#include "create-service/base/json.hpp"
#include "create-service/keys/keys.hpp"
#include "tools/commands/commands.hpp"

namespace edgelink {
namespace {

std::vector<Option> rights_options() {
  return {{.name = "--rate",
           .value = "RATE",
           .help = "Its own limit on creates and edits, such as 100/h, or unlimited."},
          {.name = "--scope",
           .value = "SCOPE",
           .help = "What it may do. A new key has all but logs unless one is named.",
           .repeats = true,
           .choices = {kScopeNames.begin(), kScopeNames.end()}},
          {.name = "--domain",
           .value = "HOST",
           .help = "Keep it to this short domain.",
           .repeats = true},
          {.name = "--expires",
           .value = "WHEN",
           .help = "An RFC 3339 time, or a duration from now such as 90d."}};
}

void read_rights_options(Service& service, const Arguments& arguments, Caller& rights) {
  if (arguments.has("--rate")) {
    rights.rate = parse_rate(arguments.text("--rate"));
    if (!rights.rate)
      throw UsageError("--rate must be a rate such as 100/h or 5/10s, or unlimited");
  }
  if (arguments.has("--scope")) rights.scopes = arguments.list("--scope");
  if (arguments.has("--domain"))
    rights.domains = service.domains().configured_keys_of(arguments.list("--domain"));
  if (arguments.has("--expires")) rights.expires_at = arguments.optional_time_from_now("--expires");
}

void print_keys(Service& service, const std::vector<ApiKey>& keys) {
  const auto to_second = [](std::optional<Time> time) {
    return time ? format_rfc3339(std::chrono::floor<std::chrono::seconds>(*time)) : "-";
  };
  std::vector<std::vector<std::string>> rows{{"ID", "OWNER", "ROLE", "RATE", "CREATED", "REVOKED",
                                              "EXPIRES", "LAST USED", "SCOPES", "DOMAINS"}};
  for (const ApiKey& key : keys) {
    const Caller& caller = key.caller;
    std::vector<std::string> hosts = caller.domains.value_or(std::vector<std::string>{"all"});
    if (caller.domains) std::ranges::replace(hosts, "", service.domains().find("")->host);
    rows.push_back({caller.key_id, caller.owner, caller.admin ? "admin" : "owner",
                    caller.rate ? format_rate(*caller.rate) : "default", to_second(key.created_at),
                    to_second(key.revoked_at), to_second(caller.expires_at),
                    to_second(caller.last_used_at), fmt::to_string(fmt::join(caller.scopes, ",")),
                    fmt::to_string(fmt::join(hosts, ","))});
  }
  print_table(rows);
}

void run_keys_add(Service& service, const Arguments& arguments) {
  Caller rights{.owner = arguments.text("OWNER"), .admin = arguments.has("--admin")};
  read_rights_options(service, arguments, rights);
  std::optional<std::string> adopted;
  if (const auto path = arguments.optional_text("--key-file"))
    adopted = read_secret_file(path == "-" ? "/dev/stdin" : *path);
  const NewKey key = add_key(service.database(), rights, adopted, arguments.has("--allow-short"));
  if (arguments.has("--json")) {
    Json json = key_json(key.stored);
    json["key"] = key.secret;
    print_json(json);
  } else {
    std::cout << key.secret << '\n';
  }
}

void run_keys_set(Service& service, const Arguments& arguments) {
  const ApiKey key = change_key(service.database(), arguments.text("ID"), [&](Caller& rights) {
    for (const std::string& limit : arguments.list("--clear")) {
      if (limit == "rate") rights.rate.reset();
      if (limit == "domains") rights.domains.reset();
      if (limit == "expires") rights.expires_at.reset();
    }
    read_rights_options(service, arguments, rights);
  });
  arguments.has("--json") ? print_json(key_json(key)) : print_keys(service, {key});
}

void run_keys_list(Service& service, const Arguments& arguments) {
  const std::vector<ApiKey> keys =
      list_keys(service.database(), arguments.optional_text("--owner"));
  Json json = Json::array();
  std::ranges::transform(keys, std::back_inserter(json), key_json);
  arguments.has("--json") ? print_json(json) : print_keys(service, keys);
}

void run_keys_revoke(Service& service, const Arguments& arguments) {
  const ApiKey key = revoke_key(service.database(), arguments.text("ID"));
  Json json = key_json(key);
  std::string text = fmt::format("Revoked key {} of {}.\n", key.caller.key_id, key.caller.owner);
  if (arguments.has("--disable-links")) {
    const std::int64_t disabled =
        service.links()
            .disable_made_by(key.caller.key_id, command_caller(), arguments.text("--reason"),
                             with_progress(service, {.key_id = key.caller.key_id}))
            .links;
    json["disabled_links"] = disabled;
    text += fmt::format("Disabled {}.\n", link_count(disabled));
  }
  arguments.has("--json") ? print_json(json) : fmt::print("{}", text);
}

}  // namespace

std::vector<Command> key_commands() {
  const Option id{.name = "ID", .help = "The key's id, or the key itself.", .required = true};
  return {
      {.name = "keys add",
       .summary = "Make an API key and print it.",
       .details = "Only the key's hash is stored, so it cannot be shown again.",
       .options = options_of(
           {{{.name = "OWNER",
              .help = "Whose links the key makes and sees. An owner may have several keys.",
              .required = true},
             {.name = "--admin", .help = "Let it see and change every link."}},
            rights_options(),
            {{.name = "--key-file",
              .value = "FILE",
              .help = "Adopt the key in this file, of at least 32 characters, so that its clients "
                      "keep it. - is standard input."},
             {.name = "--allow-short",
              .help = "Let that key have as few as 10 characters, like a YOURLS signature. Not for "
                      "an admin."},
             json_option()}}),
       .run = run_keys_add},
      {.name = "keys set",
       .summary = "Change what an API key may do.",
       .details = "`--scope` and `--domain` replace the whole list.",
       .options = options_of({{id},
                              rights_options(),
                              {{.name = "--clear",
                                .value = "LIMIT",
                                .help = "Take this limit away.",
                                .repeats = true,
                                .choices = {"rate", "domains", "expires"}},
                               json_option()}}),
       .run = run_keys_set},
      {.name = "keys list",
       .summary = "List API keys, without their secrets.",
       .options = {{.name = "--owner", .value = "OWNER", .help = "Only this owner's."},
                   json_option()},
       .run = run_keys_list},
      {.name = "keys revoke",
       .summary = "Revoke an API key.",
       .details = "Every instance refuses it within a second.",
       .options = {id,
                   {.name = "--disable-links", .help = "Also disable every link that it made."},
                   reason_option(),
                   json_option()},
       .run = run_keys_revoke},
  };
}

}  // namespace edgelink
