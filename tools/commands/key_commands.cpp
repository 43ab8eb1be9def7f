#include <iostream>

#include "create-service/base/json.hpp"
#include "create-service/keys/keys.hpp"
#include "tools/commands/commands.hpp"

namespace edgelink {
namespace {

Json key_json(const ApiKey& key) {
  Json json = caller_json(key.caller);
  json["created_at"] = format_rfc3339(key.created_at);
  json["revoked_at"] = json_or_null(key.revoked_at);
  return json;
}

int run_keys_add(Service& service, const Arguments& arguments) {
  const std::optional<Rate> rate = parse_rate(arguments.text("--rate"));
  if (arguments.has("--rate") && !rate) {
    throw UsageError("--rate must be a rate such as 100/h or 5/10s, or unlimited");
  }
  const NewKey key =
      add_key(service.database(), arguments.text("OWNER"), arguments.has("--admin"), rate);
  if (arguments.has("--json")) {
    Json json = key_json(key.stored);
    json["key"] = key.secret;
    print_json(json);
  } else {
    std::cout << key.secret << '\n';
  }
  return 0;
}

int run_keys_list(Service& service, const Arguments& arguments) {
  const auto owner =
      arguments.has("--owner") ? std::optional(arguments.text("--owner")) : std::nullopt;
  const auto to_second = [](Time time) {
    return format_rfc3339(std::chrono::floor<std::chrono::seconds>(time));
  };
  Json json = Json::array();
  std::vector<std::vector<std::string>> rows{{"ID", "OWNER", "ROLE", "RATE", "CREATED", "REVOKED"}};
  for (const ApiKey& key : list_keys(service.database(), owner)) {
    const Caller& caller = key.caller;
    json.push_back(key_json(key));
    rows.push_back({caller.key_id, caller.owner, caller.admin ? "admin" : "owner",
                    caller.rate ? format_rate(*caller.rate) : "default", to_second(key.created_at),
                    key.revoked_at ? to_second(*key.revoked_at) : "-"});
  }
  if (arguments.has("--json")) {
    print_json(json);
  } else {
    print_table(rows);
  }
  return 0;
}

int run_keys_revoke(Service& service, const Arguments& arguments) {
  const std::optional<ApiKey> key = revoke_key(service.database(), arguments.text("ID"));
  if (!key) throw Problem(404, "there is no such key; `edgelink keys list` shows the ids");
  if (arguments.has("--json")) {
    print_json(key_json(*key));
  } else {
    std::cout << "Revoked key " << key->caller.key_id << " of " << key->caller.owner << ".\n";
  }
  return 0;
}

}  // namespace

std::vector<Command> key_commands() {
  return {
      {.name = "keys add",
       .summary = "Make an API key and print it.",
       .details = "Only the key's hash is stored, so it cannot be shown again.",
       .options = {{.name = "OWNER",
                    .help = "Whose links the key makes and sees. An owner may have "
                            "several keys.",
                    .required = true},
                   {.name = "--admin", .help = "Let it see and change every link."},
                   {.name = "--rate",
                    .value = "RATE",
                    .help = "Its own create limit, such as 100/h, or unlimited."},
                   json_option()},
       .run = run_keys_add},
      {.name = "keys list",
       .summary = "List API keys, without their secrets.",
       .options = {{.name = "--owner", .value = "OWNER", .help = "Only this owner's."},
                   json_option()},
       .run = run_keys_list},
      {.name = "keys revoke",
       .summary = "Revoke an API key.",
       .details = "Every instance refuses it within a second. Its links are unaffected.",
       .options = {{.name = "ID", .help = "The key's id, or the key itself.", .required = true},
                   json_option()},
       .run = run_keys_revoke},
  };
}

}  // namespace edgelink
