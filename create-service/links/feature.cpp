#include "create-service/base/feature.hpp"

#include "create-service/api/routes/link_routes.hpp"
#include "create-service/links/cleanup.hpp"
#include "create-service/links/code_generator.hpp"
#include "create-service/links/create_queue.hpp"
#include "create-service/links/domains.hpp"
#include "create-service/links/link_metrics.hpp"
#include "tools/commands/link_commands.hpp"

namespace edgelink {
namespace {

std::vector<Setting> link_settings() {
  return {
      {.name = "domains",
       .type = SettingType::kTextList,
       .help = "Base URLs of the short domains besides the default one, each with a host of its "
               "own."},
      {.name = "links.generator",
       .fallback = "random",
       .help = "Where generated codes come from: random draws, or a shuffled counter.",
       .choices = {"random", "counter"}},
      {.name = "links.counter_key",
       .help = "The key that shuffles the counter, of at least 16 bytes. It cannot change once "
               "used.",
       .secret = true},
      {.name = "links.alphabet",
       .fallback = "base62",
       .help = "The characters of generated codes. `unambiguous` leaves out `0 O 1 I l`.",
       .choices = {"base62", "unambiguous"}},
      {.name = "links.idempotency_ttl",
       .type = SettingType::kDuration,
       .fallback = "24h",
       .help = "How long an `Idempotency-Key` is remembered.",
       .min = 1000},
      {.name = "cleanup.interval",
       .type = SettingType::kDuration,
       .fallback = "1m",
       .help = "The pause between cleanups.",
       .min = 10},
      {.name = "cleanup.keep_expired",
       .type = SettingType::kDuration,
       .fallback = "1h",
       .help = "How long an expired link keeps its target. Keep it above the edges' clock error."},
      {.name = "cleanup.keep_log",
       .type = SettingType::kDuration,
       .fallback = "7d",
       .help = "How long the change log is kept. Keep it above every cache lifetime of the edges.",
       .min = 1000},
  };
}

void clean_up_regularly(Service& service, const std::stop_token& stop) {
  do {
    clean_up(service, stop);
  } while (pause_for(service.settings().duration("cleanup.interval"), stop));
}

void check_link_settings(Service& service) {
  service.get<Domains>();
  service.get<CodeGenerator>();
}

void start_links(Service& service) {
  service.get<CreateQueue>();
  const auto& generator = service.get<CodeGenerator>();
  if (!generator.uses_counter()) return;
  Connection connection = service.get<Database>().connection();
  generator.check_key(connection);
}

}  // namespace

Feature links_feature() {
  return {.settings = link_settings(),
          .commands = link_commands(),
          .metrics = {&link_writes, &code_collisions, &create_refusals, &create_repeats,
                      &create_group_links, &cleaned_rows},
          .routes = link_routes(),
          .jobs = {{.name = "cleanup", .interval = Duration(5000), .run = clean_up_regularly},
                   {.name = "log_tick", .run = keep_log_ticking}},
          .check_settings = check_link_settings,
          .start = start_links};
}

}  // namespace edgelink
