#include "create-service/links/create/new_link.hpp"

#include "create-service/base/json_fields.hpp"
#include "create-service/links/create/code_generator.hpp"
#include "create-service/links/link_fields.hpp"

namespace edgelink {

NewLink check_draft(LinkDraft draft, const Caller& caller, const Domains& domains,
                    const LinkPolicy& policy) {
  NewLink wanted;
  wanted.reuse = draft.reuse;
  Link& link = wanted.link = {.domain = domains.configured_key_of(draft.domain),
                              .url = std::move(draft.url),
                              .owner = caller.owner,
                              .expires_at = draft.expires_at,
                              .status = draft.status,
                              .cdn_ttl = draft.cdn_ttl,
                              .forward_query = draft.forward_query,
                              .title = std::move(draft.title),
                              .tags = std::move(draft.tags),
                              .starts_at = draft.starts_at,
                              .rules = std::move(draft.rules),
                              .replace_query = draft.replace_query};
  if (!caller.key_id.empty()) link.key_id = caller.key_id;
  if (!caller.may_use(link.domain))
    throw forbidden("this key may not create links on that domain", "domain")
        .coded("domain_not_allowed");
  if (link.expires_at && *link.expires_at <= current_time())
    throw bad_field("expires_at", "is in the past");
  check_fields(link);
  if (draft.length) {
    wanted.code_length =
        integer_field("length", draft.length, kMinGeneratedCodeLength, kMaxGeneratedCodeLength);
    if (draft.alias)
      throw bad_field("length", "is for generated codes, and cannot go with an alias");
  }

  throw_if_refused(policy.check_owner(caller.owner));
  check_targets(link, policy);
  if (draft.alias) {
    throw_if_refused(policy.check_code(
        *draft.alias, caller.admin ? CodeOrigin::kAdminAlias : CodeOrigin::kAlias));
    link.code = domains.stored_code(link.domain, *draft.alias);
    wanted.is_alias = true;
  }
  return wanted;
}

}  // namespace edgelink
