#include "create-service/links/link_store.hpp"

#include <pwd.h>
#include <unistd.h>

#include <cstdlib>
#include <utility>

#include "common/code.hpp"
#include "create-service/abuse/link_policy.hpp"
#include "create-service/api/request.hpp"
#include "create-service/base/json.hpp"
#include "create-service/base/service.hpp"
#include "create-service/links/domains.hpp"
#include "create-service/links/link_metrics.hpp"
#include "create-service/store/postgres.hpp"

namespace edgelink {
namespace {

// Rows are locked in key order, so that two bulk changes cannot deadlock. The log comes last.
// A disable takes a link over from a block, or lifting the block would undo it.
constexpr const char* kChangeState = R"(
WITH locked AS (
  SELECT domain, code FROM links JOIN unnest($1::text[], $2::text[]) AS named (domain, code)
  USING (domain, code)
  WHERE (disabled_at IS NULL) = ($3::link_change_kind = 'disable')
     OR ($3 = 'disable' AND starts_with(disabled_by, 'block:') AND NOT starts_with($4, 'block:'))
  ORDER BY domain, code FOR UPDATE OF links
), changed AS (
  UPDATE links SET disabled_at = CASE WHEN $3 = 'disable' THEN now() END,
                   disabled_by = CASE WHEN $3 = 'disable' THEN $4::text END,
                   disabled_reason = CASE WHEN $3 = 'disable' THEN nullif($5::text, '') END
  FROM locked WHERE links.domain = locked.domain AND links.code = locked.code
  RETURNING links.domain, links.code
), recorded AS (
  INSERT INTO link_history (domain, code, action, actor, reason)
  SELECT domain, code, $3, $4, nullif($5, '') FROM changed
  RETURNING action, domain, code
)
SELECT log_link_changes(coalesce(array_agg(action), '{}'), array_agg(domain), array_agg(code)),
       array_agg(domain || '/' || code)
FROM recorded)";

StateChange change_state(Connection& connection, std::string_view action,
                         const std::vector<LinkKey>& keys, const Attribution& attribution) {
  if (const char* fault = reason_fault(attribution.reason)) throw bad_field("reason", fault);
  std::vector<std::string_view> domains;
  std::vector<std::string_view> codes;
  for (const LinkKey& key : keys) {
    domains.push_back(key.domain);
    codes.push_back(key.code);
  }
  const Result result = connection.query(
      kChangeState, {domains, codes, action, attribution.actor, attribution.reason});
  StateChange change{.changed = result[0].text_list(1), .seq = result[0].integer(0)};
  link_writes.add({action}, change.changed.size());
  return change;
}

Problem no_such_link() {
  return {404, "there is no link with this code"};
}

}  // namespace

std::optional<Link> find_link(Connection& connection, LinkKey key) {
  if (!is_code(key.code)) return std::nullopt;
  const Result result = connection.query(
      std::string("SELECT ") + kLinkColumns + " FROM links WHERE domain = $1 AND code = $2",
      {key.domain, key.code});
  if (result.empty()) return std::nullopt;
  return link_from_row(result[0]);
}

Link existing_link(Service& service, std::string_view domain, std::string_view code) {
  const std::string domain_key = service.get<Domains>().key_of(domain);
  Connection connection = service.get<Database>().connection();
  std::optional<Link> link = find_link(connection, {domain_key, code});
  if (!link) throw no_such_link();
  return std::move(*link);
}

Link requested_link(Service& service, const Request& request) {
  Link link =
      existing_link(service, request.query("domain").value_or(""), request.parameter("code"));
  if (!request.caller.admin && link.owner != request.caller.owner) throw no_such_link();
  return link;
}

std::string command_line_actor() {
  if (const char* name = std::getenv("SUDO_USER")) return "cli:" + printable(name);
  const passwd* user = getpwuid(getuid());
  return "cli:" + (user != nullptr ? printable(user->pw_name) : std::to_string(getuid()));
}

StateChange disable_links(Connection& connection, const std::vector<LinkKey>& keys,
                          const Attribution& attribution) {
  return change_state(connection, "disable", keys, attribution);
}

StateChange restore_links(Connection& connection, const std::vector<LinkKey>& keys,
                          const Attribution& attribution) {
  return change_state(connection, "restore", keys, attribution);
}

Link restore_link(Service& service, const Link& link, const Attribution& attribution) {
  if (link.disabled_at && !link.url.empty()) {
    // A re-check would otherwise disable it again, and nobody would be told.
    const auto& policy = service.get<LinkPolicy>();
    std::string target;
    auto refusal = policy.check_owner(link.owner);
    if (!refusal) refusal = policy.check_target(link.url, target);
    if (!refusal) refusal = policy.check_reputation({link.url}).front();
    if (refusal) throw refusal->problem();
  }
  Connection connection = service.get<Database>().connection();
  restore_links(connection, {link.key()}, attribution);
  return find_link(connection, link.key()).value();
}

Json link_history_json(Connection& connection, LinkKey key) {
  const Result result = connection.query(
      "SELECT action, actor, reason, done_at FROM link_history WHERE domain = $1 AND code = $2 "
      "ORDER BY id DESC LIMIT 1000",
      {key.domain, key.code});
  Json history = Json::array();
  for (const Row& row : result) {
    history.push_back({{"action", row.text("action")},
                       {"by", row.text("actor")},
                       {"reason", json_or_null(row.optional_text("reason"))},
                       {"at", format_rfc3339(row.time("done_at"))}});
  }
  return history;
}

}  // namespace edgelink
