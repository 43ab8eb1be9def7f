#include "create-service/links/new_link.hpp"

#include <utility>

#include "common/link_record.hpp"
#include "create-service/abuse/link_policy.hpp"
#include "create-service/api/json_fields.hpp"
#include "create-service/api/request.hpp"
#include "create-service/base/service.hpp"
#include "create-service/links/code_generator.hpp"
#include "create-service/links/domains.hpp"

namespace edgelink {
namespace {

void throw_if_refused(const std::optional<Refusal>& refusal) {
  if (refusal) throw refusal->problem();
}

void throw_if_fault(std::string_view field, const char* fault) {
  if (fault != nullptr) throw bad_field(field, fault);
}

void read_link_options(const JsonFields& fields, Link& link) {
  link.expires_at = fields.time("expires_at");
  if (link.expires_at && *link.expires_at <= current_time()) {
    throw bad_field("expires_at", "is in the past");
  }
  link.status = fields.integer("status", status_fault);
  link.cdn_ttl = fields.integer("cdn_ttl", 0, kMaxCdnTtl);
  link.forward_query = fields.boolean("forward_query").value_or(false);
  link.title = fields.text("title");
  if (link.title && link.title->empty()) link.title.reset();
  if (link.title) throw_if_fault("title", title_fault(*link.title));
  if (auto tags = fields.text_list("tags")) link.tags = std::move(*tags);
  throw_if_fault("tags", tags_fault(link.tags));
}

}  // namespace

NewLink read_new_link(Service& service, const Json& object, const Caller& caller) {
  const JsonFields fields(object, {"url", "alias", "expires_at", "domain", "status", "cdn_ttl",
                                   "forward_query", "title", "tags", "length", "reuse"});
  const std::string url = fields.required_text("url");
  NewLink wanted;
  Link& link = wanted.link;
  link.owner = caller.owner;
  link.domain = service.get<Domains>().configured_key_of(fields.text("domain").value_or(""));
  read_link_options(fields, link);
  wanted.reuse = fields.boolean("reuse").value_or(false);

  auto alias = fields.text("alias");
  if (const auto length = fields.integer("length", kGeneratedCodeLength, kMaxGeneratedCodeLength)) {
    if (alias) throw bad_field("length", "is for generated codes, and cannot go with an alias");
    if (std::cmp_greater(*length, kGeneratedCodeLength)) wanted.private_length = *length;
  }

  const auto& policy = service.get<LinkPolicy>();
  throw_if_refused(policy.check_owner(caller.owner));
  throw_if_refused(policy.check_target(url, link.url));
  if (alias) {
    throw_if_refused(
        policy.check_code(*alias, caller.admin ? CodeOrigin::kAdminAlias : CodeOrigin::kAlias));
    link.code = std::move(*alias);
    wanted.is_alias = true;
  }
  return wanted;
}

}  // namespace edgelink
