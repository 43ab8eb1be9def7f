#include "create-service/links/new_link.hpp"

#include <utility>

#include "create-service/base/json_fields.hpp"
#include "create-service/links/code_generator.hpp"
#include "create-service/links/link_fields.hpp"

namespace edgelink {

NewLink check_draft(LinkDraft draft, const Caller& caller, const Domains& domains,
                    const LinkPolicy& policy) {
  NewLink wanted;
  wanted.reuse = draft.reuse;
  Link& link = wanted.link = {.domain = domains.configured_key_of(draft.domain),
                              .owner = caller.owner,
                              .expires_at = draft.expires_at,
                              .status = draft.status,
                              .cdn_ttl = draft.cdn_ttl,
                              .forward_query = draft.forward_query,
                              .title = draft.title == "" ? std::nullopt : std::move(draft.title),
                              .tags = std::move(draft.tags)};
  if (link.expires_at && *link.expires_at <= current_time())
    throw bad_field("expires_at", "is in the past");
  if (link.status) throw_if_fault("status", status_fault(*link.status));
  if (link.cdn_ttl) throw_if_fault("cdn_ttl", cdn_ttl_fault(*link.cdn_ttl));
  if (link.title) throw_if_fault("title", title_fault(*link.title));
  throw_if_fault("tags", tags_fault(link.tags));
  if (draft.length) {
    const auto length =
        integer_field("length", draft.length, kGeneratedCodeLength, kMaxGeneratedCodeLength);
    if (draft.alias)
      throw bad_field("length", "is for generated codes, and cannot go with an alias");
    if (std::cmp_greater(length, kGeneratedCodeLength)) wanted.private_length = length;
  }

  throw_if_refused(policy.check_owner(caller.owner));
  throw_if_refused(policy.check_target(draft.url, link.url));
  if (draft.alias) {
    throw_if_refused(policy.check_code(
        *draft.alias, caller.admin ? CodeOrigin::kAdminAlias : CodeOrigin::kAlias));
    link.code = std::move(*draft.alias);
    wanted.is_alias = true;
  }
  return wanted;
}

}  // namespace edgelink
