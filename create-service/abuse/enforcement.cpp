#include "create-service/abuse/enforcement.hpp"

#include <fmt/core.h>
#include <fmt/format.h>

#include <set>
#include <tuple>

#include "create-service/abuse/metrics.hpp"
#include "create-service/abuse/web_risk.hpp"
#include "create-service/base/log.hpp"
#include "create-service/links/log/link_outbox.hpp"
#include "create-service/postgres/postgres.hpp"

namespace edgelink {
namespace {

constexpr const char* kBlocklistActor = "blocklist";

// Gathers links so that those with the same offence are disabled in one statement.
class Offenders {
 public:
  void add(const Offence& offence, LinkKey key) {
    keys_[{offence.kind, offence.attribution.actor, offence.attribution.reason}].push_back(key);
  }

  void disable(const Links& links) const {
    for (const auto& [offence, keys] : keys_) {
      const auto& [kind, actor, reason] = offence;
      const std::size_t count = links.disable(keys, {actor, reason});
      abuse_metrics::recheck_disables.add({kind}, count);
      log_info("a re-check disabled links", {{"links", count}, {"by", actor}, {"reason", reason}});
    }
  }

 private:
  std::map<std::tuple<std::string_view, std::string, std::string>, std::vector<LinkKey>> keys_;
};

// Restores the wanted ones among the links under `scope` that `disabled_by` disabled.
void restore_links(const Enforcement& enforcement, Enforcement::Restoration& result,
                   const Block& scope, const std::string& disabled_by,
                   const Attribution& attribution,
                   const std::function<bool(const StoredLink&)>& is_wanted) {
  enforcement.for_links_under(scope, [&](const std::vector<StoredLink>& page) {
    std::vector<LinkKey> keys;
    for (const StoredLink& link : page) {
      if (link.disabled_by != disabled_by || !is_wanted(link)) continue;
      if (enforcement.listed_offence(link)) {
        ++result.still_listed;
      } else {
        keys.push_back(link.key);
      }
    }
    result.restored += enforcement.links.undo_disable(keys, disabled_by, attribution);
    result.progress.update(0, result.restored);
    return true;
  });
  result.progress.clear();
  relay_all_changes(enforcement.database);
}

}  // namespace

std::optional<Offence> Enforcement::listed_offence(const StoredLink& link) const {
  for (const std::string_view target : link.targets()) {
    if (const auto block = blocks.on_host(target_host(target)))
      return Offence{"blocked_host", {block->actor(), block->reason}};
  }
  if (const auto block = blocks.on_owner(link.owner))
    return Offence{"blocked_owner", {block->actor(), block->reason}};
  if (const auto match = link.match_on(blocklists)) {
    // Owners read the reason, so it leaves out the file's folder.
    const std::string_view name = match->file.substr(match->file.rfind('/') + 1);
    return Offence{"blocklisted", {kBlocklistActor, fmt::format("listed in {}", name)}};
  }
  return std::nullopt;
}

std::vector<StoredLink> Enforcement::disable_reported(const std::vector<StoredLink>& page) const {
  if (!web_risk.is_configured()) return {};
  std::vector<std::string_view> targets;
  std::vector<const StoredLink*> owners;  // the link of each target
  for (const StoredLink& link : page) {
    std::ranges::copy(link.targets(), std::back_inserter(targets));
    owners.resize(targets.size(), &link);
  }
  const std::vector<Reputation> answers = web_risk.look_up(targets, WebRisk::Purpose::kRecheck);
  Offenders offenders;
  std::vector<StoredLink> unanswered;
  for (std::size_t i = 0; i < targets.size(); ++i) {
    const StoredLink& link = *owners[i];
    if (answers[i].kind == Reputation::Kind::kThreat) {
      offenders.add(
          {"web_risk", {"web-risk", "listed by Google Web Risk as " + answers[i].threats}},
          link.key);
    } else if (answers[i].kind == Reputation::Kind::kUnavailable &&
               (unanswered.empty() || unanswered.back().key != link.key)) {
      unanswered.push_back(link);
    }
  }
  offenders.disable(links);
  return unanswered;
}

void Enforcement::remove_offending_fallbacks(bool asks_web_risk) const {
  std::set<std::string> urls;
  for (const Domain& domain : domains.all()) {
    for (const auto& [name, member] : kDomainFallbacks) {
      if (domain.*member) urls.insert(*(domain.*member));
    }
  }
  std::erase_if(urls, [&](const std::string& url) {
    return !listed_offence({.url = url}) &&
           !(asks_web_risk && web_risk.is_configured() &&
             web_risk.look_up({url}, WebRisk::Purpose::kRecheck)[0].kind ==
                 Reputation::Kind::kThreat);
  });
  if (urls.empty()) return;
  edit_domains(database, [&](DomainsByKey& all, Connection&) {
    for (auto& [key, domain] : all) {
      for (const auto& [name, member] : kDomainFallbacks) {
        if (!urls.contains((domain.*member).value_or(""))) continue;
        log_warning("removed a domain's fallback, which the link policy now refuses",
                    {{"domain", domain.host}, {"fallback", name}, {"url", *(domain.*member)}});
        (domain.*member).reset();
      }
    }
  });
}

void Enforcement::for_links_under(const Block& block, const OnLinkPage& on_page) const {
  const auto walk = block.kind == "host" ? for_links_to_host : for_links_of_owner;
  walk(database, block.subject, on_page);
}

std::size_t Enforcement::sweep_block(const Block& block,
                                     const std::function<bool(std::size_t)>& goes_on) const {
  std::size_t disabled = 0;
  for_links_under(block, [&](const std::vector<StoredLink>& page) {
    std::vector<LinkKey> keys;
    for (const StoredLink& link : page) {
      if (!link.disabled) keys.push_back(link.key);
    }
    if (keys.empty()) return goes_on(disabled);
    try {
      disabled += links.disable(keys, {block.actor(), block.reason}, {hold_block(block)});
    } catch (const SqlError& error) {
      if (is_lifted_block(error)) return false;
      throw;
    }
    return goes_on(disabled);
  });
  relay_all_changes(database);
  return disabled;
}

std::vector<StoredLink> Enforcement::disable_listed(const std::vector<StoredLink>& page) const {
  Offenders offenders;
  std::vector<StoredLink> others;
  for (const StoredLink& link : page) {
    if (link.disabled) continue;
    if (const auto offence = listed_offence(link)) {
      offenders.add(*offence, link.key);
    } else {
      others.push_back(link);
    }
  }
  offenders.disable(links);
  return others;
}

void Enforcement::restore_under(const Block& block, const std::string& actor,
                                Restoration& result) const {
  restore_links(*this, result, block, block.actor(), {actor, "block lifted"},
                [](const StoredLink&) { return true; });
}

void Enforcement::restore_under(const BlocklistEntry& entry, const std::string& actor,
                                Restoration& result) const {
  Blocklist::Builder builder;
  builder.add(entry);
  const Blocklist list = std::move(builder).finish();
  restore_links(*this, result, {.kind = "host", .subject = std::string(entry.host)},
                kBlocklistActor, {actor, "no longer on a blocklist"},
                [&](const StoredLink& link) { return link.match_on(list).has_value(); });
}

}  // namespace edgelink
