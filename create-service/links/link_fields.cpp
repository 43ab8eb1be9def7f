#include "create-service/links/link_fields.hpp"

#include <algorithm>

#include "common/code.hpp"
#include "common/link_record.hpp"
#include "common/utf8.hpp"
#include "create-service/links/rules.hpp"

namespace edgelink {
namespace {

bool is_storable(std::string_view text) {
  return is_utf8(text) && text.find('\0') == std::string_view::npos;
}

const char* free_text_fault(std::string_view text) {
  static_assert(kMaxTitleBytes == 1000 && kMaxReasonBytes == 1000);
  if (text.size() > kMaxTitleBytes) return "is longer than 1000 bytes";
  return is_storable(text) ? nullptr : "must be UTF-8 text without NUL characters";
}

}  // namespace

const char* title_fault(std::string_view title) {
  return free_text_fault(title);
}

const char* reason_fault(std::string_view reason) {
  return free_text_fault(reason);
}

const char* tags_fault(const std::vector<std::string>& tags) {
  if (tags.size() > kMaxTags) return "has more than 32 items";
  for (auto tag = tags.begin(); tag != tags.end(); ++tag) {
    if (tag->empty()) return "has an empty item";
    if (tag->size() > kMaxTagBytes) return "has an item longer than 100 bytes";
    if (!is_storable(*tag)) return "has an item that is not UTF-8 text without NUL characters";
    if (std::find(tags.begin(), tag, *tag) != tag) return "has the same item twice";
  }
  return nullptr;
}

const char* status_fault(std::int64_t status) {
  return is_redirect_status(status) ? nullptr : "must be 301, 302, 307 or 308";
}

const char* cdn_ttl_fault(std::int64_t seconds) {
  return seconds >= 0 && seconds <= kMaxCdnTtl ? nullptr : "must be from 0 to 31536000 seconds";
}

void check_fields(Link& link) {
  if (link.status) throw_if_fault("status", status_fault(*link.status));
  if (link.cdn_ttl) throw_if_fault("cdn_ttl", cdn_ttl_fault(*link.cdn_ttl));
  if (link.title == "") {
    link.title.reset();
  } else if (link.title) {
    throw_if_fault("title", title_fault(*link.title));
  }
  throw_if_fault("tags", tags_fault(link.tags));
  if (link.starts_at && link.expires_at && *link.starts_at >= *link.expires_at)
    throw bad_field("starts_at", "must be earlier than the expiry");
  static_assert(kMaxForwardingSegments == 3);
  if (link.forward_path &&
      std::cmp_greater_equal(std::ranges::count(link.code, '/'), kMaxForwardingSegments))
    throw bad_field("forward_path", "needs a code of at most 3 segments");
  check_rule_conditions(link.rules);
}

void check_targets(Link& link, const LinkPolicy& policy) {
  const std::string typed = std::move(link.url);
  throw_if_refused(policy.check_target(typed, link.url));
  check_other_targets(link, policy);
}

void check_other_targets(Link& link, const LinkPolicy& policy) {
  check_rule_targets(link.rules, policy);
  if (!link.expired_url) return;
  const std::string typed = *link.expired_url;
  if (const auto refusal = policy.check_target(typed, *link.expired_url))
    throw refusal->problem("expired_url");
}

void check_reputations(const Link& link, const LinkPolicy& policy) {
  if (const auto problem = first_refusal(link, policy.check_reputation(link.targets())))
    throw Problem(*problem);
}

}  // namespace edgelink
