#include <fmt/format.h>

#include <chrono>

#include "common/text.hpp"
#include "create-service/base/json.hpp"
#include "create-service/cdn/purge_status.hpp"
#include "create-service/postgres/losses.hpp"
#include "tools/doctor/checks.hpp"

namespace edgelink {
namespace {

constexpr std::int64_t kWorstLogLagMs = 5000;
constexpr Duration kNoticeableSkew(2000);
constexpr Duration kWorstSkew(30'000);
constexpr Duration kWorstPurgeAge(120'000);

std::string_view info_field(std::string_view info, std::string_view name) {
  while (!info.empty()) {
    std::string_view line = take_until(info, '\n');
    if (take_until(line, ':') == name) return trimmed(line);
  }
  return {};
}

void examine_eviction(const std::string& server, std::string_view info, Findings& findings) {
  constexpr const char* kFix = "Set maxmemory, and `maxmemory-policy volatile-lru`, in redis.conf.";
  const std::string_view policy = info_field(info, "maxmemory_policy");
  const bool is_bounded = info_field(info, "maxmemory") != "0";
  if (policy.starts_with("allkeys")) {
    findings.fault(
        fmt::format("{} evicts by {}, which can drop the whole click stream.", server, policy),
        kFix);
  } else if (policy == "noeviction" && is_bounded) {
    findings.fault(server + " never evicts, so cached links will fill it and shut out clicks.",
                   kFix);
  } else if (!is_bounded) {
    findings.advise(server + " has no memory limit, so cached links can exhaust the machine.",
                    kFix);
  } else {
    findings.ok(fmt::format("{} answers, and evicts by {}.", server, policy));
  }
}

void examine_known_codes(const std::string& name, const KnownCodesReport& filter,
                         Findings& findings) {
  if (filter.capacity <= 0) return;
  const std::string fullness =
      fmt::format("{}'s filter of known codes is {:.0f}% full, with about {} of {}", name,
                  100.0 * static_cast<double>(filter.codes) / static_cast<double>(filter.capacity),
                  filter.codes, filter.capacity);
  constexpr const char* kSizeFix =
      "Raise edgelink_known_codes to 1.5m for each million links that you expect, and reload.";
  if (filter.status == "overfull") {
    findings.advise(fullness + ". It is not used, so every guessed code reaches the primary.",
                    kSizeFix);
  } else if (filter.codes > filter.capacity) {
    findings.advise(fullness + ". Ever more guessed codes reach the primary.", kSizeFix);
  } else if (filter.status == "loading") {
    findings.advise(fullness + ". It is still loading, and not used until then.",
                    "If the number does not rise, look in that edge's NGINX error log.");
  } else {
    findings.ok(fullness + ".");
  }
}

void examine_preload(const std::string& name, const PreloadReport& held, std::int64_t links,
                     Findings& findings) {
  if (held.status == "off") return;
  const std::string finding =
      fmt::format("{} holds {:.0f}% of the links", name, 100 * held.share_of(links));
  if (held.status != "full")
    return findings.ok(finding + (held.status == "loading" ? ", and is loading." : "."));
  findings.advise(finding + ", so the rest need the centre.",
                  fmt::format("An edgelink_zone of {}m would hold them all.",
                              (held.bytes_for(links) >> 20) + 1));
}

void examine_edge(const EdgeStatus& edge, std::int64_t links, Findings& findings) {
  constexpr const char* kReachFix =
      "Look in its NGINX error log for why it cannot read the primary.";
  const std::string name = "Edge " + edge.name;
  if (!edge.heartbeat) {
    return findings.advise(name + " sends heartbeats of another version.",
                           "Upgrade edgelink on this machine.");
  }
  const Heartbeat& beat = *edge.heartbeat;
  if (beat.stopped) return findings.ok(name + " has signed off.");
  if (edge.silent) {
    return findings.fault(name + " has sent no heartbeat for over 10 s.",
                          "It holds proofs open. Check that it runs and reaches Redis, or if it is "
                          "gone for good, run `edgelink edges remove " +
                              printable(edge.name) + "`.");
  }
  if (!beat.ready) {
    findings.fault(name + " has not loaded the change log.", kReachFix);
  } else if (edge.reads_other_database) {
    findings.fault(name + " reads another database.", "Point its edgelink_postgres at this one.");
  } else if (beat.log_lag_ms > kWorstLogLagMs) {
    findings.fault(fmt::format("{} is {} s behind, so it may still serve disabled links.", name,
                               beat.log_lag_ms / 1000),
                   kReachFix);
  } else if (edge.behind.count() > kWorstLogLagMs) {
    findings.fault(fmt::format("{} is {} s behind this database without knowing it, so it may "
                               "still serve disabled links.",
                               name, edge.behind.count() / 1000),
                   "Check that its edgelink_postgres leads to the present primary, and that its "
                   "state can be written.");
  } else {
    findings.ok(fmt::format("{} is {} ms behind the change log.", name, beat.log_lag_ms));
  }
  examine_known_codes(name, beat.known_codes, findings);
  examine_preload(name, beat.preload, links, findings);

  const Duration skew = edge.clock_skew.value_or(Duration(0));
  if (std::chrono::abs(skew) <= kNoticeableSkew) return;
  const std::string finding =
      fmt::format("{}'s clock is {} s {} this machine's, so links expire {} there.", name,
                  std::chrono::round<std::chrono::seconds>(std::chrono::abs(skew)).count(),
                  skew.count() > 0 ? "ahead of" : "behind", skew.count() > 0 ? "early" : "late");
  constexpr const char* kClockFix = "Run NTP on both: `timedatectl set-ntp true`.";
  if (std::chrono::abs(skew) > kWorstSkew) return findings.fault(finding, kClockFix);
  findings.advise(finding, kClockFix);
}

}  // namespace

void examine_redis(Service& service, Findings& findings, bool has_schema) {
  if (service.redis() == nullptr) {
    return findings.advise(
        "There is none, so clicks are not counted and no takedown can be proven.",
        "Set redis here, and edgelink_redis on the edges.");
  }
  // Only the database can say whether this Redis is ours. The rest is checked without it.
  if (has_schema) service.redis_claimant()->require();
  Redis redis(parse_redis_address(service.settings().text("redis")));
  for (const auto& [server, reply] : redis.run_on_every_primary({"INFO", "memory"})) {
    if (reply.is_error()) {
      findings.advise(server.text() + " will not show its eviction policy: " + reply.text,
                      "Allow this user INFO, or check by hand that the policy is volatile-lru.");
    } else {
      examine_eviction(server.text(), reply.text, findings);
    }
  }
}

void examine_edges(Service& service, Findings& findings) {
  const std::int64_t links = service.edges().link_count();
  const std::vector<EdgeStatus> edges = service.edges().observe();
  const bool is_purged = has_purger(service.database(), service.cdns());
  std::vector<std::string> writers;
  for (const EdgeStatus& edge : edges) {
    examine_edge(edge, links, findings);
    if (edge.silent || !edge.heartbeat) continue;
    if (edge.user.empty()) writers.push_back(edge.name);
    if (is_purged || edge.heartbeat->cdn.empty()) continue;
    findings.fault(fmt::format("Edge {} has edgelink_cdn {}, but no CDN is purged.", edge.name,
                               edge.heartbeat->cdn),
                   "Add a [[cdn]] table for it. Until then no proof is complete.");
  }
  if (!writers.empty()) {
    findings.advise(
        fmt::format(
            "These edges could write records to Redis, and so redirect other edges' visitors: {}.",
            fmt::join(writers, ", ")),
        "Give each credentials of its own with `edgelink edges add NAME`.");
  }
  if (edges.empty()) {
    findings.advise("No edge has sent a heartbeat.",
                    "Start NGINX with edgelink_redis naming this Redis.");
  }
}

void examine_purges(Service& service, Findings& findings) {
  for (const Cdn& cdn : service.cdns().all) {
    for (const std::string& domain : cdn.domains) {
      if (service.domains().find(domain)) continue;
      findings.fault("CDN " + cdn.name + " is purged for " + domain + ", which is no short domain.",
                     "Correct `domains` under [[cdn]], or add it with `edgelink domains add`.");
    }
  }
  for (const Json& cdn : purge_backlogs(service.database())) {
    if (cdn["retired"]) continue;
    const std::string name = "CDN " + cdn["name"].get<std::string>();
    const std::string error = cdn["error"].is_null() ? "" : cdn["error"].get<std::string>();
    const std::int64_t age_ms = cdn["oldest_age_ms"];
    if (cdn["failure"] == "credentials") {
      findings.fault(fmt::format("{} refuses its credentials: {}", name, error),
                     "Correct them under [[cdn]] and restart `edgelink serve`. No purge is lost.");
    } else if (Duration(age_ms) > kWorstPurgeAge) {
      findings.fault(
          fmt::format("{} has had a purge waiting for {} s. {}", name, age_ms / 1000, error),
          "Check that `edgelink serve` is running and can reach the CDN.");
    } else if (cdn["failures"] > 0) {
      findings.advise(fmt::format("The last call to {} failed: {}", name, error),
                      "It is being retried. If it goes on, check that CDN under [[cdn]].");
    } else {
      findings.ok(name + " has " + cdn["waiting"].dump() + " waiting.");
    }
  }
  findings.otherwise_ok(service.cdns().all.empty() ? "No CDN is configured."
                                                   : "No CDN has been purged yet.");
}

void examine_losses(Service& service, Findings& findings) {
  for (const RecentLoss& loss : recent_losses(service.database())) {
    findings.advise(fmt::format("{}: {} ({} in all, the last at {}).", loss.subject,
                                loss.description, loss.amount, format_rfc3339(loss.lost_at)),
                    std::string(loss.remedy));
  }
  findings.otherwise_ok("The service has given up on no purge or edge in the last day.");
}

}  // namespace edgelink
