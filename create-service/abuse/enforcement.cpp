#include "create-service/abuse/enforcement.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "create-service/abuse/blocklists.hpp"
#include "create-service/abuse/metrics.hpp"
#include "create-service/abuse/web_risk.hpp"
#include "create-service/base/log.hpp"
#include "create-service/base/service.hpp"
#include "create-service/store/postgres.hpp"

namespace edgelink {
namespace {

// Gathers links so that those with the same offence are disabled in one statement.
class Offenders {
 public:
  void add(const Offence& offence, LinkKey key) {
    keys_[{offence.kind, offence.attribution.actor, offence.attribution.reason}].push_back(key);
  }

  void disable(Service& service) const {
    for (const auto& [offence, keys] : keys_) {
      const auto& [kind, actor, reason] = offence;
      Connection connection = service.get<Database>().connection();
      const std::size_t count = disable_links(connection, keys, {actor, reason}).changed.size();
      abuse_metrics::recheck_disables.add({kind}, count);
      log_info("a re-check disabled links", {{"links", count}, {"by", actor}, {"reason", reason}});
    }
  }

 private:
  std::map<std::tuple<std::string_view, std::string, std::string>, std::vector<LinkKey>> keys_;
};

// Returns the live links that are not listed.
std::vector<StoredLink> disable_listed_among(Service& service,
                                             const std::vector<StoredLink>& links) {
  Offenders offenders;
  std::vector<StoredLink> others;
  for (const StoredLink& link : links) {
    if (link.disabled) continue;
    if (const auto offence = listed_offence(service, link)) {
      offenders.add(*offence, link.key);
    } else {
      others.push_back(link);
    }
  }
  offenders.disable(service);
  return others;
}

}  // namespace

std::optional<Offence> listed_offence(Service& service, const StoredLink& link) {
  const TargetParts target = split_target(link.url);
  if (const auto block = service.get<Blocks>().on_host(target.host)) {
    return Offence{"blocked_host", {block->actor(), block->reason}};
  }
  if (const auto block = service.get<Blocks>().on_owner(link.owner)) {
    return Offence{"blocked_owner", {block->actor(), block->reason}};
  }
  if (const auto match = service.get<Blocklists>().match(target)) {
    // Owners read the reason, so it leaves out the file's folder.
    const std::string_view name = match->file.substr(match->file.rfind('/') + 1);
    return Offence{"blocklisted", {"blocklist", fmt::format("listed in {}", name)}};
  }
  return std::nullopt;
}

void disable_listed(Service& service, const std::vector<StoredLink>& links) {
  disable_listed_among(service, links);
}

bool disable_listed_or_reported(Service& service, const std::vector<StoredLink>& links) {
  const std::vector<StoredLink> others = disable_listed_among(service, links);
  WebRisk& web_risk = service.get<WebRisk>();
  if (!web_risk.is_configured() || others.empty()) return true;
  std::vector<std::string_view> targets(others.size());
  std::transform(others.begin(), others.end(), targets.begin(),
                 [](const StoredLink& link) { return link.url; });
  const std::vector<Reputation> answers = web_risk.look_up(targets);
  Offenders offenders;
  bool all_asked = true;
  for (std::size_t i = 0; i < others.size(); ++i) {
    if (answers[i].kind == Reputation::Kind::kUnavailable) all_asked = false;
    if (answers[i].kind != Reputation::Kind::kThreat) continue;
    offenders.add({"web_risk", {"web-risk", "listed by Google Web Risk as " + answers[i].threats}},
                  others[i].key);
  }
  offenders.disable(service);
  return all_asked;
}

void for_links_under(Service& service, const Block& block, const OnLinkPage& on_page) {
  const auto walk = block.kind == "host" ? for_links_to_host : for_links_of_owner;
  walk(service.get<Database>(), block.subject, on_page);
}

std::size_t sweep_block(Service& service, const Block& block, const std::stop_token& stop) {
  std::size_t disabled = 0;
  for_links_under(service, block, [&](const std::vector<StoredLink>& links) {
    std::vector<LinkKey> keys;
    for (const StoredLink& link : links) {
      if (!link.disabled) keys.push_back(link.key);
    }
    if (keys.empty()) return !stop.stop_requested();
    Connection connection = service.get<Database>().connection();
    Transaction transaction(connection);
    // The lock makes a lift wait for this page, which it can then restore.
    if (connection.query("SELECT FROM blocks WHERE id = $1 FOR KEY SHARE", {block.id}).empty()) {
      return false;
    }
    disabled += disable_links(connection, keys, {block.actor(), block.reason}).changed.size();
    transaction.commit();
    return !stop.stop_requested();
  });
  return disabled;
}

}  // namespace edgelink
