#include "nginx-module/http/error_page_headers.hpp"

#include <algorithm>

#include "common/text.hpp"
#include "nginx-module/http/module.hpp"
#include "nginx-module/http/response.hpp"

namespace edgelink {

const std::string_view kCacheControl = "Cache-Control";

namespace {

ngx_http_output_header_filter_pt next_header_filter;

bool is_own_cache_control(const ngx_table_elt_t& header) {
  return header.hash != 0 && view(header.key).data() == kCacheControl.data();
}

bool is_cdn_header(const ngx_table_elt_t& header, std::string_view CdnProfile::* which) {
  return header.hash != 0 &&
         std::any_of(kCdnProfiles.begin(), kCdnProfiles.end(),
                     [&](const CdnProfile& cdn) { return view(header.key) == cdn.*which; });
}

std::int64_t s_maxage_in(std::string_view cache_control) {
  constexpr std::string_view kName = "s-maxage=";
  const std::size_t at = cache_control.find(kName);
  if (at == cache_control.npos) return 0;
  cache_control.remove_prefix(at + kName.size());
  return parse_number<std::int64_t>(take_until(cache_control, ',')).value_or(0);
}

// The module adds a CDN's freshness header, if any, just before its own Cache-Control. The tag
// stays, so that creating the link purges what a CDN kept in its place.
void drop_own_lifetimes(ngx_http_request_t* r) {
  ngx_table_elt_t* previous = nullptr;
  for_each_header(r->headers_out.headers, [&](ngx_table_elt_t& header) {
    if (is_own_cache_control(header) && !view(header.value).ends_with("no-store")) {
      header.hash = 0;
      if (previous != nullptr && is_cdn_header(*previous, &CdnProfile::own_header))
        previous->hash = 0;
    }
    previous = &header;
  });
}

ngx_int_t filter_fallback(ngx_http_request_t* r) noexcept {
  const ngx_uint_t status = r->headers_out.status;
  const bool is_still_the_error = status == NGX_HTTP_NOT_FOUND || status == 410;
  const bool is_own_answer = r->content_handler == handle_link_request;
  if (r->internal != 0 && !is_still_the_error && !is_own_answer &&
      (r->upstream != nullptr || status < NGX_HTTP_SPECIAL_RESPONSE)) {
    drop_own_lifetimes(r);
  }
  return next_header_filter(r);
}

}  // namespace

EarlierAnswer take_earlier_answer(ngx_http_request_t* r) noexcept {
  EarlierAnswer earlier;
  if (r->internal == 0) return earlier;
  for_each_header(r->headers_out.headers, [&](ngx_table_elt_t& header) {
    const std::string_view name = view(header.key);
    if (is_own_cache_control(header)) {
      earlier.s_maxage = s_maxage_in(view(header.value));
      earlier.was_cacheable = !view(header.value).ends_with("no-store");
    } else if (is_cdn_header(header, &CdnProfile::tag_header)) {
      earlier.tag = view(header.value);
    } else if (!is_cdn_header(header, &CdnProfile::own_header) && name != "Cache-Status" &&
               name != "Retry-After") {
      return;
    }
    header.hash = 0;
  });
  return earlier;
}

void install_fallback_filter() noexcept {
  next_header_filter = std::exchange(ngx_http_top_header_filter, filter_fallback);
}

}  // namespace edgelink
