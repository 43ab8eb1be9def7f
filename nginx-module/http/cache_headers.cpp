#include "nginx-module/http/cache_headers.hpp"

#include <algorithm>
#include <charconv>

namespace edgelink {
namespace {

void add_stale_directives(HeaderText& header, const CdnProfile& cdn, const Freshness& freshness) {
  if (freshness.stale_while_revalidate > 0) {
    header << ", stale-while-revalidate=" << freshness.stale_while_revalidate;
  }
  if (freshness.stale_if_error > 0 || cdn.always_sends_stale_if_error) {
    header << ", stale-if-error=" << freshness.stale_if_error;
  }
}

}  // namespace

void Freshness::end_within(std::int64_t seconds) noexcept {
  max_age = std::min(max_age, seconds);
  s_maxage = std::min(s_maxage, seconds);
  const std::int64_t left = seconds - std::max(max_age, s_maxage);
  stale_while_revalidate = std::min(stale_while_revalidate, left);
  stale_if_error = std::min(stale_if_error, left);
}

HeaderText& HeaderText::operator<<(std::string_view text) noexcept {
  size_ += text.copy(bytes_.data() + size_, bytes_.size() - size_);
  return *this;
}

HeaderText& HeaderText::operator<<(std::int64_t number) noexcept {
  size_ = std::to_chars(bytes_.data() + size_, bytes_.data() + bytes_.size(), number).ptr -
          bytes_.data();
  return *this;
}

HeaderText names_of(const Inputs& inputs) noexcept {
  HeaderText names;
  const auto add = [&](bool is_input, std::string_view name) {
    if (is_input) names << (names.view().empty() ? "" : ",") << name;
  };
  add(inputs.query, "query");
  add(inputs.agent, "agent");
  add(inputs.language, "language");
  add(inputs.country, "country");
  return names;
}

CacheHeaders::CacheHeaders(const CdnProfile& cdn, const Freshness& freshness) noexcept {
  if (freshness.s_maxage == 0) {
    cache_control << "private, max-age=" << freshness.max_age;
    return;
  }
  cache_control << "public, max-age=" << freshness.max_age << ", s-maxage=" << freshness.s_maxage;
  const bool may_be_stale = freshness.stale_while_revalidate > 0 || freshness.stale_if_error > 0;
  if (cdn.stale == CdnProfile::Stale::kInOwnHeader &&
      (may_be_stale || cdn.always_sends_own_header)) {
    add_stale_directives(own_header << "max-age=" << freshness.s_maxage, cdn, freshness);
  } else if (cdn.stale == CdnProfile::Stale::kInCacheControl) {
    add_stale_directives(cache_control, cdn, freshness);
  } else if (cdn.stale == CdnProfile::Stale::kGraceOnly) {
    cache_control << ", stale-while-revalidate=" << freshness.stale_while_revalidate;
  }
}

}  // namespace edgelink
