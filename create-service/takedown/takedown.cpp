#include "create-service/takedown/takedown.hpp"

#include <algorithm>
#include <utility>

#include "common/link_record.hpp"
#include "common/redis_keys.hpp"
#include "create-service/base/json.hpp"
#include "create-service/cdn/purge_worker.hpp"
#include "create-service/links/link_json.hpp"

namespace edgelink {
namespace {

bool are_done(const auto& layers) {
  return std::ranges::all_of(layers, [](const auto& layer) { return layer.state == "done"; });
}

// Edges pass over a value that is not a current record, but it may still hold an erased target.
void bring_redis_up_to_date(const Takedowns& takedowns, LinkKey key, std::int64_t seq,
                            const Lineage& lineage) {
  if (key.code.empty()) return takedowns.records.copy_domain_list();
  const RedisReply value = takedowns.redis->run({"GET", redis_link_key(key)});
  const auto record = decode_record(key, value.text);
  if (!value.is_nil() && (!record || !lineage.includes(record->timeline, record->read_seq) ||
                          record->read_seq < seq)) {
    takedowns.records.write({&key, 1});
  }
}

}  // namespace

std::string Takedown::reason() const {
  if (redis_state == "not_configured") {
    return "no edge can be seen without Redis; set redis for the service, and edgelink_redis on "
           "each edge";
  }
  if (redis_state == "unreachable") return "Redis is unreachable, so no edge can be seen";
  if (edges.empty())
    return "no edge has been seen; each needs edgelink_redis, naming the service's Redis";
  if (std::ranges::count(edges, "silent", &EdgeProgress::state) != 0) {
    return "an edge is silent, and may still give the earlier answer";
  }
  if (!are_done(edges)) return "an edge has yet to apply the change";
  if (!unpurged_cdn.empty()) {
    return "an edge has edgelink_cdn " + unpurged_cdn +
           ", but no purger is set; add a [[cdn]] table";
  }
  return are_done(cdns) ? "" : "a CDN has yet to be purged";
}

bool Takedown::is_settled() const {
  return are_done(cdns) && (redis_state == "not_configured" || (!edges.empty() && are_done(edges)));
}

Takedown Takedowns::inspect(std::optional<Link> link) const {
  Takedown takedown{.link = std::move(link), .redis_state = "not_configured"};
  const LinkKey key = takedown.link ? takedown.link->key() : LinkKey{};
  // Read after the link, so that the seq is never older than the state shown. If the log has no
  // such change, any there was has been pruned.
  static const std::string kLatestChange = R"(
      SELECT coalesce((SELECT max(seq) FROM (
                         SELECT seq FROM link_changes WHERE domain = $1 AND code = $2
                           AND )" + std::string(kIsPurgedForProof) +
                                           R"( OFFSET 0) changes), pruned_through), lineage::text
      FROM link_log_head)";
  const Result latest = database.query(kLatestChange, {key.domain, key.code});
  takedown.seq = latest[0].integer(0);
  const Lineage lineage = Lineage::parse(latest[0].text(1));
  try {
    if (redis != nullptr) {
      bring_redis_up_to_date(*this, key, takedown.seq, lineage);
      takedown.redis_state = "done";
    }
    for (EdgeStatus& edge : edges.current()) {
      if (edge.reads_other_database) continue;
      const Heartbeat beat = edge.heartbeat.value_or(Heartbeat{});
      std::string_view state = edge.silent ? "silent" : "pending";
      if (beat.ready && edge.applied_seq >= takedown.seq) state = "done";
      if (!beat.cdn.empty()) takedown.unpurged_cdn = beat.cdn;
      takedown.edges.push_back({std::move(edge), state});
    }
  } catch (const RedisError& error) {
    takedown.redis_state = "unreachable";
    takedown.redis_error = error.what();
  }
  if (!takedown.unpurged_cdn.empty() && has_purger(database, cdns)) takedown.unpurged_cdn.clear();
  takedown.cdns = purge_progress(database, cdns, std::string(key.domain), {std::string(key.code)},
                                 takedown.seq);
  return takedown;
}

std::string Takedowns::refusal() const {
  return claimant == nullptr ? "" : claimant->refusal();
}

void Takedowns::purge(const Settings& settings, const Domains& domains, Duration standby,
                      const std::stop_token& stop) const {
  const PurgeContext context{settings,
                             database,
                             domains,
                             [this] { return edges.applied_by_all(); },
                             [this] { return refusal(); },
                             standby};
  run_purge_workers(cdns, context, stop);
}

Json takedown_json(const Takedown& takedown, const Domains& domains, bool admin) {
  Json edges = Json::array();
  for (const auto& [edge, state] : takedown.edges) {
    edges.push_back({{"name", admin ? edge.name : std::to_string(edges.size() + 1)},
                     {"state", state},
                     {"log_seq", edge.heartbeat ? edge.heartbeat->log_seq : 0},
                     {"heard_at", format_rfc3339(edge.heard_at)}});
  }
  Json cdns = Json::array();
  for (const CdnProgress& cdn : takedown.cdns) {
    cdns.push_back(cdn_progress_json(admin ? cdn : CdnProgress{cdn.kind, cdn.kind, cdn.state}));
  }
  const std::string reason = takedown.reason();
  const bool shows_error = admin && !takedown.redis_error.empty();
  Json json{{"complete", reason.empty()},
            {"reason", reason.empty() ? Json() : Json(reason)},
            {"seq", takedown.seq},
            {"redis",
             {{"state", takedown.redis_state},
              {"error", shows_error ? Json(takedown.redis_error) : Json()}}},
            {"edges", edges},
            {"cdns", cdns}};
  if (!takedown.link) return json;
  const Json link = link_json(*takedown.link, domains);
  json.update({{"code", link.at("code")}, {"short_url", link.at("short_url")}});
  for (const char* name : {"state", "disabled_at", "disabled_by", "disabled_reason", "revision",
                           "edited_at", "erased_at"}) {
    json["database"][name] = link.value(name, Json());
  }
  return json;
}

}  // namespace edgelink
