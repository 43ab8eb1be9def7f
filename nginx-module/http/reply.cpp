#include "nginx-module/http/reply.hpp"

#include <algorithm>
#include <string>

#include "common/purge_tag.hpp"
#include "nginx-module/http/error_page_headers.hpp"
#include "nginx-module/http/pages.hpp"
#include "nginx-module/http/response.hpp"
#include "nginx-module/http/visit.hpp"
#include "nginx-module/http/worker.hpp"

namespace edgelink {
namespace {

// When error_page turns one code's error into another's answer, that answer holds only until the
// first code is created, restored or started.
void limit_to_earlier_answer(const EarlierAnswer& earlier, const LocationConfig& location,
                             Reply& reply) {
  if (!earlier.was_cacheable) reply.freshness.reset();
  if (earlier.s_maxage && reply.freshness) {
    reply.freshness->end_within(std::min(*earlier.s_maxage, location.negative_s_maxage));
  }
}

// $sent_http_cache_control reads this list, and `expires` rewrites it. An inherited `expires` could
// lift the lifetime past an expiry or a takedown, so the list gets a copy that is never sent.
void list_cache_control(ngx_http_request_t* r, const ngx_table_elt_t& header) {
  ngx_table_elt_t* copy = &place_in_pool<ngx_table_elt_t>(r->pool, header);
#if nginx_version >= 1023000
  r->headers_out.cache_control = copy;
#else
  ngx_array_t* list = &r->headers_out.cache_control;
  if (ngx_array_init(list, r->pool, 1, sizeof(void*)) != NGX_OK) throw std::bad_alloc();
  *static_cast<ngx_table_elt_t**>(ngx_array_push(list)) = copy;
#endif
}

// The tag of each key whose change could alter the answer, so that purging any of them reaches it.
void add_tags(const LinkRequest& request, const Reply& reply, std::string_view earlier) {
  const CdnProfile& cdn = request.location.cdn;
  const std::size_t most = earlier.size() + (request.passed_over.size() + 2) *
                                                (sizeof(PurgeTag) + cdn.tag_separator.size());
  auto* tags = static_cast<char*>(ngx_pnalloc(request.r->pool, most));
  if (tags == nullptr) throw std::bad_alloc();
  char* end = std::ranges::copy(earlier, tags).out;
  const auto add = [&](const PurgeTag& tag) {
    if (end != tags) end = std::ranges::copy(cdn.tag_separator, end).out;
    end = std::ranges::copy(tag, end).out;
  };
  if (reply.link != nullptr) add(purge_tag(request.key.key));
  for (const RequestedCode& tried : request.passed_over) {
    add(purge_tag({request.key.key.domain, tried.code}));
  }
  // A link that has yet to start is tagged like an unknown one, so that nobody can tell them apart.
  const bool is_settled = reply.state == LinkState::kActive || reply.state == LinkState::kDisabled;
  if (reply.freshness && (!is_settled || request.is_on_alias || !request.passed_over.empty())) {
    static const PurgeTag domains_tag = purge_tag(kDomainsKey);
    add(domains_tag);
  }
  if (end != tags) add_header(request.r, cdn.tag_header, {tags, end}, kTags);
}

void add_cache_status(ngx_http_request_t* r, std::string_view cache_name, Source source) {
  const bool hit = source == Source::kShm || source == Source::kStale;
  HeaderText text;
  text << cache_name << (hit ? "; hit" : "; fwd=uri-miss")
       << "; detail=" << kSourceNames[index_of(source)];
  add_header(r, "Cache-Status", copy_to_pool(r->pool, text.view()), kDetail);
}

const CacheHeaders& headers_for(const LinkRequest& request, const Freshness& freshness) {
  const LocationConfig& location = request.location;
  if (freshness == location.usual_freshness()) return *location.usual_headers;
  return place_in_pool<CacheHeaders>(request.r->pool, location.cdn, freshness);
}

// A cache whose key lacks what an answer depends on would give it to the next visitor. So such an
// answer is private, and only the shipped VCL is told what to key it by. Returns
// $edgelink_depends_on.
std::string_view say_what_it_depends_on(const LinkRequest& request, Reply& reply) {
  if (!reply.freshness || reply.freshness->s_maxage == 0) return "private";
  ngx_http_request_t* r = request.r;
  const LocationConfig& location = request.location;
  const bool has_vcl = location.cdn.reads_dependencies();
  const Inputs& inputs = reply.inputs;
  // A rewrite or an error_page may have its own use for the query.
  if (has_vcl && !inputs.query && r->internal == 0 && error_page_for(r, reply.status) == nullptr) {
    add_header(r, "No-Vary-Search", "params");
  }
  // Anyone can make up paths that lead to one link, so the VCL limits how many it keeps.
  if (has_vcl && reply.link != nullptr && request.path->size() > request.key.key.code.size()) {
    add_header(r, "Edgelink-Longer-Path", "1");
  }
  if (inputs == Inputs{}) return {};
  const std::string_view names = copy_to_pool(r->pool, names_of(inputs).view());
  // A forwarding link's answer to no query is safe in any cache that has the query in its key.
  if (inputs == Inputs{.query = true} && r->args.len == 0 && !location.cdn_ignores_query) {
    return names;
  }
  if (has_vcl) {
    HeaderText text;
    text << "s-maxage=" << reply.freshness->s_maxage
         << ", stale-while-revalidate=" << reply.freshness->stale_while_revalidate
         << ", stale-if-error=" << reply.freshness->stale_if_error << ", key=\"" << names << "\"";
    add_header(r, "Edgelink-Cache-Control", copy_to_pool(r->pool, text.view()));
  }
  reply.freshness->s_maxage = 0;
  return names;
}

void add_cache_headers(const LinkRequest& request, const Reply& reply,
                       std::string_view earlier_tag) {
  ngx_http_request_t* r = request.r;
  std::string_view cache_control = request.location.cdn.no_store;
  if (reply.freshness) {
    const CacheHeaders& headers = headers_for(request, *reply.freshness);
    cache_control = headers.cache_control.view();
    const std::string_view own_value = headers.own_header.view();
    if (!own_value.empty()) add_header(r, request.location.cdn.own_header, own_value, kCdnLifetime);
  }
  const ngx_table_elt_t* header =
      add_header(r, "Cache-Control", cache_control, reply.freshness ? kLifetime : kNoStore);
  if (!reply.target.empty()) list_cache_control(r, *header);
  add_tags(request, reply, earlier_tag);
  if (!reply.retry_after.empty()) add_header(r, "Retry-After", reply.retry_after, kDetail);
  if (!request.location.cache_status_name.empty() && reply.source != Source::kNone) {
    add_cache_status(r, request.location.cache_status_name, reply.source);
  }
}

ngx_int_t send_redirect(ngx_http_request_t* r, const Reply& reply) {
  r->headers_out.status = reply.status;
  r->headers_out.location = add_header(r, "Location", reply.target);
  r->headers_out.content_length_n = 0;
  return send_header_only(r);
}

// freenginx times a request by the steady clock, and NGINX by the time of day.
template <typename Request>
std::int64_t elapsed_ms(const Request* r, std::int64_t now_ms) {
  if constexpr (requires { r->start_time; }) {
    return static_cast<ngx_msec_int_t>(ngx_current_msec - r->start_time);
  } else {
    return now_ms - r->start_sec * 1000 - static_cast<std::int64_t>(r->start_msec);
  }
}

}  // namespace

ngx_int_t send_reply(const LinkRequest& request, Reply reply) {
  Worker& worker = Worker::current();
  ngx_http_request_t* r = request.r;
  const std::int64_t now_ms = worker.loop.clock.unix_ms();
  worker.loop.counters.count_answer(reply.status, reply.source, elapsed_ms(r, now_ms));
  const EarlierAnswer earlier = take_earlier_answer(r);
  limit_to_earlier_answer(earlier, request.location, reply);
  set_variables(request, reply, say_what_it_depends_on(request, reply));
  add_cache_headers(request, reply, earlier.tag);
  if (reply.status == NGX_HTTP_OK) return send_preview_page(r, reply.target, *reply.link);
  if (reply.target.empty())
    return send_error_page(r, reply.status, reply.state == LinkState::kScheduled);
  if (reply.state == LinkState::kActive) count_click(request, worker, now_ms);
  return send_redirect(r, reply);
}

}  // namespace edgelink
