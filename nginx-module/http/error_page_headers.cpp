#include "nginx-module/http/error_page_headers.hpp"

#include "common/text.hpp"
#include "nginx-module/http/module.hpp"
#include "nginx-module/http/response.hpp"

namespace edgelink {
namespace {

ngx_http_output_header_filter_pt next_header_filter;

std::int64_t s_maxage_in(std::string_view cache_control) {
  constexpr std::string_view kName = "s-maxage=";
  const std::size_t at = cache_control.find(kName);
  if (at == cache_control.npos) return 0;
  cache_control.remove_prefix(at + kName.size());
  return parse_number<std::int64_t>(take_until(cache_control, ',')).value_or(0);
}

// The tags stay, so that creating the link purges what a CDN kept in its place.
ngx_int_t filter_fallback(ngx_http_request_t* r) noexcept {
  const ngx_uint_t status = r->headers_out.status;
  const bool is_still_the_error = status == NGX_HTTP_NOT_FOUND || status == 410;
  const bool is_own_answer = r->content_handler == handle_link_request;
  if (r->internal != 0 && !is_still_the_error && !is_own_answer &&
      (r->upstream != nullptr || status < NGX_HTTP_SPECIAL_RESPONSE)) {
    for_each_header(r->headers_out.headers, [](ngx_table_elt_t& header) {
      if (header.hash == kLifetime || header.hash == kCdnLifetime) header.hash = 0;
    });
  }
  return next_header_filter(r);
}

}  // namespace

EarlierAnswer take_earlier_answer(ngx_http_request_t* r) noexcept {
  EarlierAnswer earlier;
  if (r->internal == 0) return earlier;
  for_each_header(r->headers_out.headers, [&](ngx_table_elt_t& header) {
    if (header.hash == kLifetime) earlier.s_maxage = s_maxage_in(view(header.value));
    if (header.hash == kNoStore) earlier.was_cacheable = false;
    if (header.hash == kTags) earlier.tag = view(header.value);
    if (header.hash > kUnmarked && header.hash <= kDetail) header.hash = 0;
  });
  return earlier;
}

void install_fallback_filter() noexcept {
  next_header_filter = std::exchange(ngx_http_top_header_filter, filter_fallback);
}

}  // namespace edgelink
