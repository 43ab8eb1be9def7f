#include "create-service/links/link_edit.hpp"

#include <fmt/format.h>

#include <tuple>

#include "create-service/base/json.hpp"
#include "create-service/keys/keys.hpp"
#include "create-service/links/link_fields.hpp"

namespace edgelink {
namespace {

template <typename T>
void assign(T& field, const NewValue<T>& value) {
  if (value) field = *value;
}

Json editable_json(const Link& link) {
  return {{"url", link.url.empty() ? Json() : Json(link.url)},
          {"starts_at", json_or_null(link.starts_at)},
          {"expires_at", json_or_null(link.expires_at)},
          {"status", json_or_null(link.status)},
          {"cdn_ttl", json_or_null(link.cdn_ttl)},
          {"forward_query", link.forward_query},
          {"query_merge", query_merge_name(link.replace_query)},
          {"rules", rules_json(link.rules)},
          {"title", json_or_null(link.title)},
          {"tags", link.tags},
          {"expired_url", json_or_null(link.expired_url)},
          {"forward_path", link.forward_path},
          {"owner", link.owner}};
}

}  // namespace

Link apply_edit(const Link& link, const LinkEdit& edit, const Caller& caller,
                const LinkPolicy& policy) {
  if (edit.if_revision &&
      std::ranges::find(*edit.if_revision, link.revision) == edit.if_revision->end()) {
    throw stale_revision(fmt::format(
        "the link has changed meanwhile, and is at revision {}; read it again", link.revision));
  }
  if (link.erased_at) throw conflict("the link has been erased, and cannot change");
  Link edited = link;
  assign(edited.url, edit.url);
  assign(edited.starts_at, edit.starts_at);
  assign(edited.expires_at, edit.expires_at);
  assign(edited.status, edit.status);
  assign(edited.cdn_ttl, edit.cdn_ttl);
  assign(edited.forward_query, edit.forward_query);
  assign(edited.replace_query, edit.replace_query);
  assign(edited.rules, edit.rules);
  assign(edited.title, edit.title);
  assign(edited.tags, edit.tags);
  assign(edited.expired_url, edit.expired_url);
  assign(edited.forward_path, edit.forward_path);
  assign(edited.owner, edit.owner);

  if (edited.owner != link.owner) {
    if (!caller.admin) throw forbidden("only an admin may hand a link over", "owner");
    check_owner_name(edited.owner);
  }
  if (!edit.is_import && !edit.may_expire && edited.expires_at &&
      edited.expires_at != link.expires_at && *edited.expires_at <= current_time()) {
    throw bad_field("expires_at", "is in the past");
  }
  check_fields(edited);
  throw_if_refused(policy.check_owner(edited.owner));
  // Targets that stay are checked too: a later expiry must not revive one that is listed by now.
  if (answers_differ(link, edited) || edit.url == "") {
    if (edit.url || !link.url.empty()) {
      check_targets(edited, policy);
    } else if (edited.expires_at == link.expires_at && edited.rules.empty()) {
      check_other_targets(edited, policy);
    } else {
      throw bad_field("url",
                      "is required, since the link expired long ago and its target was dropped");
    }
  }
  return edited;
}

bool answers_differ(const Link& one, const Link& other) {
  const auto answer = [](const Link& link) {
    return std::tuple(std::tie(link.url, link.starts_at, link.expires_at, link.status, link.cdn_ttl,
                               link.forward_query, link.rules, link.expired_url, link.forward_path),
                      link.forward_query && link.replace_query);
  };
  return answer(one) != answer(other);
}

Json changes_json(const Link& before, const Link& after) {
  const Json old_values = editable_json(before);
  const Json new_values = editable_json(after);
  Json changes = Json::object();
  for (const auto& [name, value] : new_values.get_ref<const Json::object_t&>()) {
    if (value != old_values.at(name))
      changes[name] = {{"old", old_values.at(name)}, {"new", value}};
  }
  return changes;
}

}  // namespace edgelink
