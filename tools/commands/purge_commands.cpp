#include <algorithm>
#include <functional>
#include <thread>

#include "common/code.hpp"
#include "create-service/base/files/progress.hpp"
#include "create-service/base/json.hpp"
#include "create-service/links/log/log_cursor.hpp"
#include "create-service/takedown/takedown.hpp"
#include "tools/commands/commands.hpp"

namespace edgelink {
namespace {

using LayerTable = std::vector<std::vector<std::string>>;

constexpr Duration kCommandStandby{500};

Option purge_timeout_option() {
  return {.name = "--timeout", .value = "DURATION", .help = "How long to wait.", .fallback = "2m"};
}

// While it waits, it purges what the service has left, so that a takedown works with the service
// down. It lets the service try first, since this machine may not reach a CDN, and its failures
// would pause the service's purges too.
bool purge_until(Service& service, Duration timeout, const std::function<bool()>& is_finished) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  const std::jthread purging(std::bind_front(&Takedowns::purge, &service.takedowns(),
                                             std::cref(service.settings()),
                                             std::cref(service.domains()), kCommandStandby));
  Progress progress;
  progress.show(fmt::format("Waiting for every layer to confirm, for up to {} s",
                            timeout / std::chrono::seconds(1)));
  while (!is_finished()) {
    if (std::chrono::steady_clock::now() >= deadline) return false;
    std::this_thread::sleep_for(2 * kLogPollInterval);
  }
  return true;
}

void add_cdn_rows(LayerTable& table, const std::vector<CdnProgress>& cdns) {
  for (const CdnProgress& cdn : cdns) {
    table.push_back({"cdn " + cdn.name, cdn.state, cdn.state == "done" ? "" : cdn.error});
  }
}

LayerTable takedown_table(const Takedown& takedown) {
  LayerTable table{{"LAYER", "STATE", "DETAIL"}};
  if (const std::optional<Link>& link = takedown.link) {
    std::string who = link->disabled_by ? "by " + *link->disabled_by : "";
    if (!link->disabled_reason.value_or("").empty()) who += ": " + *link->disabled_reason;
    if (!link->disabled_at) who = "revision " + std::to_string(link->revision);
    table.push_back({"database", std::string(state_name(link->state(current_time()))), who});
  }
  table.push_back({"redis", std::string(takedown.redis_state), takedown.redis_error});
  for (const auto& [edge, state] : takedown.edges) {
    table.push_back({"edge " + edge.name, std::string(state),
                     state == "silent" ? "last heard at " + format_rfc3339(edge.heard_at) : ""});
  }
  if (takedown.edges.empty()) table.push_back({"edges", "unseen", ""});
  add_cdn_rows(table, takedown.cdns);
  table.push_back({"proof", takedown.is_complete() ? "complete" : "incomplete", takedown.reason()});
  return table;
}

// Prints the proof for the link that `subject` reads, or for the list of domains if it reads none.
Takedown prove(Service& service, const Arguments& arguments, Duration timeout,
               const std::function<std::optional<Link>()>& subject) {
  Takedown takedown;
  const auto is_settled = [&] {
    takedown = service.takedowns().inspect(subject());
    return takedown.is_settled();
  };
  const bool waits = arguments.has("--wait");
  const bool in_time = is_settled() || !waits || purge_until(service, timeout, is_settled);
  if (arguments.has("--json")) {
    print_json(takedown_json(takedown, service.domains(), true));
  } else {
    print_table(takedown_table(takedown));
  }
  if (!waits || takedown.is_complete()) return takedown;
  const std::optional<Link>& link = takedown.link;
  std::string done = link ? "the link is changed" : "the domain is changed";
  if (link && link->disabled_at)
    done = link->erased_at ? "the link is erased" : "the link is disabled";
  throw std::runtime_error(done + ", but not every layer confirmed it" +
                           (in_time ? "" : " within " + format_duration(timeout)) + ": " +
                           takedown.reason());
}

Link prove_change(Service& service, const Arguments& arguments, Duration timeout) {
  return prove(service, arguments, timeout, [&] { return named_link(service, arguments); })
      .link.value();
}

void run_disable(Service& service, const Arguments& arguments) {
  const Duration timeout = arguments.duration("--timeout");
  service.links().disable(named_link(service, arguments), command_caller(),
                          arguments.text("--reason"));
  if (!prove_change(service, arguments, timeout).disabled_at) {
    throw std::runtime_error("the link was restored meanwhile");
  }
}

// A code need not be a link's: a CDN may hold its 404.
void run_purge(Service& service, const Arguments& arguments) {
  const Duration timeout = arguments.duration("--timeout");
  std::string domain;
  std::vector<std::string> codes;
  for (const std::string& named : arguments.list("CODE")) {
    LinkAddress link = service.domains().locate(named_domain(arguments), named);
    if (const char* fault = code_fault(link.code)) {
      throw UsageError("the code \"" + printable(link.code) + "\" " + fault);
    }
    if (!codes.empty() && link.domain != domain) throw UsageError("purge one domain at a time");
    domain = link.domain;
    codes.push_back(std::move(link.code));
  }
  std::vector<CdnProgress> cdns =
      purge_progress(service.database(), service.cdns(), domain, codes, 0);
  if (cdns.empty()) throw std::runtime_error("no CDN is configured for this domain");
  if (const std::string refusal = service.takedowns().refusal(); !refusal.empty())
    throw std::runtime_error(refusal);

  std::vector<Change> changes;
  changes.reserve(codes.size());
  for (const std::string& code : codes) {
    changes.push_back({ChangeKind::kPurge, {domain, code}});
  }
  const Result logged = service.database().query(log_changes(changes));
  const bool in_time = purge_until(service, timeout, [&] {
    cdns = purge_progress(service.database(), service.cdns(), domain, codes, logged[0].integer(0));
    return std::ranges::count(cdns, "pending", &CdnProgress::state) == 0;
  });
  if (arguments.has("--json")) {
    Json list = Json::array();
    std::ranges::transform(cdns, std::back_inserter(list), cdn_progress_json);
    print_json({{"cdns", list}});
  } else {
    LayerTable table{{"LAYER", "STATE", "DETAIL"}};
    add_cdn_rows(table, cdns);
    print_table(table);
  }
  if (!in_time) {
    throw std::runtime_error("not every CDN accepted the purge within " + format_duration(timeout) +
                             "; it stays queued");
  }
}

}  // namespace

std::vector<Option> wait_options() {
  return {{.name = "--wait", .help = "Wait for Redis, every edge and every CDN, and show each."},
          purge_timeout_option()};
}

void change_link(Service& service, const Arguments& arguments,
                 const std::function<Link(const Link&)>& change) {
  const Duration timeout = arguments.duration("--timeout");
  const Link changed = change(named_link(service, arguments));
  if (!arguments.has("--wait")) return print_link(service, arguments, changed);
  prove_change(service, arguments, timeout);
}

void prove_domain_change(Service& service, const Arguments& arguments, Duration timeout) {
  prove(service, arguments, timeout, [] { return std::nullopt; });
}

std::vector<Command> purge_commands() {
  return {
      {.name = "disable",
       .summary = "Disable a link, and show how far that has got in each layer.",
       .details = "It is safe to repeat. With --wait it fails unless every layer confirms.",
       .options = options_of(
           {{code_argument(), reason_option()}, wait_options(), {domain_option(), json_option()}}),
       .run = run_disable},
      {.name = "purge",
       .summary = "Purge codes from every CDN.",
       .details = "It ends when each CDN has accepted one purge. The service makes the second.",
       .options =
           {{.name = "CODE", .help = "A code, or a short URL.", .required = true, .repeats = true},
            purge_timeout_option(),
            domain_option(),
            json_option()},
       .run = run_purge}};
}

}  // namespace edgelink
