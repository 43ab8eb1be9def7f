#include "create-service/abuse/enforcement.hpp"

#include <fmt/format.h>

#include <set>

#include "create-service/base/log.hpp"
#include "create-service/links/log/change_log.hpp"

namespace edgelink {
namespace {

constexpr const char* kBlocklistActor = "blocklist";

// Why a stored link must not be live.
struct Offence {
  std::string_view kind;  // as in edgelink_refusals_total
  std::string actor;
  std::string reason;

  auto operator<=>(const Offence&) const = default;
};

std::optional<Offence> listed_offence(const Enforcement& enforcement, const Link& link) {
  for (const std::string_view target : link.targets()) {
    if (const auto block = enforcement.blocks.on_host(target_host(target)))
      return Offence{"blocked_host", block->actor(), block->reason};
  }
  if (const auto block = enforcement.blocks.on_owner(link.owner))
    return Offence{"blocked_owner", block->actor(), block->reason};
  const auto match = match_targets(link, enforcement.blocklists);
  if (!match) return std::nullopt;
  // Owners read the reason, so it leaves out the file's folder.
  const std::string_view name = match->file.substr(match->file.rfind('/') + 1);
  return Offence{"blocklisted", kBlocklistActor, fmt::format("listed in {}", name)};
}

using Offenders = std::map<Offence, std::vector<LinkKey>>;

void disable_offenders(const Links& links, const Offenders& offenders) {
  for (const auto& [offence, keys] : offenders) {
    const std::size_t count = links.disable(keys, {offence.actor, offence.reason});
    recheck_disables.add({offence.kind}, count);
    log_info("a re-check disabled links",
             {{"links", count}, {"by", offence.actor}, {"reason", offence.reason}});
  }
}

// Restores the wanted ones among the links under `scope` that `disabled_by` disabled.
void restore_links(const Enforcement& enforcement, Enforcement::Restoration& result,
                   const Block& scope, const std::string& disabled_by,
                   const Attribution& attribution,
                   const std::function<bool(const Link&)>& is_wanted) {
  for_links_under(enforcement.database, scope, [&](const std::vector<Link>& page) {
    std::vector<LinkKey> keys;
    for (const Link& link : page) {
      if (link.disabled_by != disabled_by || !is_wanted(link)) continue;
      if (listed_offence(enforcement, link)) {
        ++result.still_listed;
      } else {
        keys.push_back(link.key());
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

std::vector<Link> Enforcement::disable_reported(const std::vector<Link>& page) const {
  if (!web_risk.is_configured()) return {};
  std::vector<std::string_view> targets;
  std::vector<const Link*> links_asked;  // the link of each target
  for (const Link& link : page) {
    std::ranges::copy(link.targets(), std::back_inserter(targets));
    links_asked.resize(targets.size(), &link);
  }
  const std::vector<Reputation> answers = web_risk.look_up(targets, WebRisk::Purpose::kRecheck);
  Offenders offenders;
  std::vector<Link> unanswered;
  for (std::size_t i = 0; i < targets.size(); ++i) {
    const Link& link = *links_asked[i];
    if (answers[i].kind == Reputation::Kind::kThreat) {
      offenders[{"web_risk", "web-risk", "listed by Google Web Risk as " + answers[i].threats}]
          .push_back(link.key());
    } else if (answers[i].kind == Reputation::Kind::kUnavailable &&
               (unanswered.empty() || unanswered.back().key() != link.key())) {
      unanswered.push_back(link);
    }
  }
  disable_offenders(links, offenders);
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
    return !listed_offence(*this, {.url = url}) &&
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

std::size_t Enforcement::sweep_block(const Block& block,
                                     const std::function<bool(std::size_t)>& goes_on) const {
  std::size_t disabled = 0;
  for_links_under(database, block, [&](const std::vector<Link>& page) {
    std::vector<LinkKey> keys;
    for (const Link& link : page) {
      if (can_redirect(link)) keys.push_back(link.key());
    }
    if (keys.empty()) return goes_on(disabled);
    try {
      // hold_block() makes a lift wait for this transaction, whose links it can then restore.
      disabled += links.disable(keys, {block.actor(), block.reason},
                                {{"SELECT hold_block($1)", {block.id}}});
    } catch (const SqlError& error) {
      if (error.state == "P0002") return false;  // no_data_found: the block has been lifted
      throw;
    }
    return goes_on(disabled);
  });
  relay_all_changes(database);
  return disabled;
}

std::vector<Link> Enforcement::disable_listed(const std::vector<Link>& page) const {
  Offenders offenders;
  std::vector<Link> others;
  for (const Link& link : page) {
    if (!can_redirect(link)) continue;
    if (const auto offence = listed_offence(*this, link)) {
      offenders[*offence].push_back(link.key());
    } else {
      others.push_back(link);
    }
  }
  disable_offenders(links, offenders);
  return others;
}

void Enforcement::restore_under(const Block& block, const std::string& actor,
                                Restoration& result) const {
  restore_links(*this, result, block, block.actor(), {actor, "block lifted"},
                [](const Link&) { return true; });
}

void Enforcement::restore_under(const BlocklistEntry& entry, const std::string& actor,
                                Restoration& result) const {
  const Blocklist list([&](const OnBlocklistEntry& add) { add(entry); });
  restore_links(*this, result, {.kind = "host", .subject = std::string(entry.host)},
                kBlocklistActor, {actor, "no longer on a blocklist"},
                [&](const Link& link) { return match_targets(link, list).has_value(); });
}

}  // namespace edgelink
