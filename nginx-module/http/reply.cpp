#include "nginx-module/http/reply.hpp"

#include <algorithm>
#include <string>

#include "common/forwarded_query.hpp"
#include "common/purge_tag.hpp"
#include "nginx-module/http/error_page_headers.hpp"
#include "nginx-module/http/pages.hpp"
#include "nginx-module/http/plain_send.hpp"
#include "nginx-module/http/response.hpp"
#include "nginx-module/http/variables.hpp"
#include "nginx-module/http/visit.hpp"
#include "nginx-module/http/worker.hpp"

namespace edgelink {
namespace {

// An edge that may have missed a takedown keeps serving, but lets nobody keep its answers for long.
constexpr std::int64_t kLogBehindMs = 5000;
constexpr std::int64_t kLifetimeWhenBehind = 5;
constexpr std::string_view kRetryOutageAfter = "1";

// What one answer is made of.
struct Reply {
  unsigned status = 0;
  Source source = Source::kNone;
  std::optional<Freshness> freshness;  // none: no-store
  std::string_view target;             // in the request's pool
  const LinkRecord* link = nullptr;    // if it is live, or has yet to start
  std::string_view retry_after;
  std::string_view earlier_tag;
};

Reply live_reply(const LinkRequest& request, const LinkRecord& link, Worker& worker,
                 std::int64_t now_ms) {
  const LocationConfig& location = request.location;
  ngx_http_request_t* r = request.r;
  Freshness freshness = location.usual_freshness();
  if (link.cdn_ttl) freshness.s_maxage = *link.cdn_ttl;
  const bool forwards = link.forward_query && r->args.len > 0;
  const bool has_rules = !link.rules.empty();
  // A CDN's key may leave out the query, and has nothing that rules look at. It would give one
  // visitor's answer to the next.
  if (forwards || has_rules) freshness.s_maxage = 0;
  if (link.cdn_ttl == 0) freshness.max_age = 0;
  if (link.expires_at_ms) freshness.end_within((*link.expires_at_ms - now_ms) / 1000);
  const std::string_view target =
      has_rules ? chosen_target(link, visitor_of(request, worker)) : link.target;
  const unsigned redirect_status = link.status != 0 ? link.status : *location.status;
  return {.status = request.preview ? NGX_HTTP_OK : redirect_status,
          .freshness = freshness,
          .target = forwards ? copy_to_pool(r->pool,
                                            with_query(target, view(r->args), link.replace_query))
                             : copy_to_pool(r->pool, target),
          .link = &link};
}

Reply reply_for(const LinkRequest& request, const Outcome& outcome, Worker& worker) {
  const std::int64_t now_ms = worker.loop.clock.unix_ms();
  Reply reply;
  if (outcome.kind == Outcome::Kind::kUnavailable) {
    return {.status = NGX_HTTP_SERVICE_UNAVAILABLE, .retry_after = kRetryOutageAfter};
  }
  Freshness negative{.s_maxage = *request.location.negative_s_maxage};
  if (outcome.kind == Outcome::Kind::kNotFound) {
    reply = {.status = NGX_HTTP_NOT_FOUND, .freshness = negative};
  } else if (!outcome.link.is_live(now_ms)) {
    reply = {.status = 410, .freshness = Freshness{.s_maxage = *request.location.gone_s_maxage}};
  } else if (now_ms < outcome.link.starts_at_ms) {
    negative.end_within((outcome.link.starts_at_ms - now_ms) / 1000);
    reply = {.status = NGX_HTTP_NOT_FOUND, .freshness = negative, .link = &outcome.link};
  } else {
    reply = live_reply(request, outcome.link, worker, now_ms);
  }
  reply.source = outcome.source;
  if (outcome.unverified) {
    reply.freshness.reset();
  } else if (outcome.source == Source::kStale ||
             worker.zone.log().lag_ms(worker.loop.clock.steady_ms()) > kLogBehindMs) {
    reply.freshness->stale_while_revalidate = reply.freshness->stale_if_error = 0;
    reply.freshness->end_within(kLifetimeWhenBehind);
  }
  return reply;
}

// When error_page turns one code's error into another's answer, that answer holds only until the
// first code is created, restored or started.
void limit_to_earlier_answer(const EarlierAnswer& earlier, const LocationConfig& location,
                             Reply& reply) {
  reply.earlier_tag = earlier.tag;
  if (!earlier.was_cacheable) reply.freshness.reset();
  if (earlier.s_maxage && reply.freshness) {
    reply.freshness->end_within(std::min(*earlier.s_maxage, *location.negative_s_maxage));
  }
}

// NGINX's $sent_http_cache_control and `expires` work on this list. It gets a copy of the header,
// so that an inherited `expires` cannot lift the lifetime past an expiry or a takedown.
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

void add_tag(const LinkRequest& request, std::string_view earlier_tag) {
  ngx_pool_t* pool = request.r->pool;
  const CdnProfile& cdn = *request.location.cdn;
  auto& tag = place_in_pool<PurgeTag>(pool);
  tag = purge_tag(request.key.key);
  std::string_view tags(tag.data(), tag.size());
  if (!earlier_tag.empty()) {
    tags = copy_to_pool(pool, std::string(earlier_tag).append(cdn.tag_separator).append(tags));
  }
  add_header(request.r, cdn.tag_header, tags);
}

void add_cache_status(ngx_http_request_t* r, std::string_view cache_name, Source source) {
  const bool hit = source == Source::kShm || source == Source::kStale;
  HeaderText text;
  text << cache_name << (hit ? "; hit" : "; fwd=uri-miss")
       << "; detail=" << kSourceNames[index_of(source)];
  add_header(r, "Cache-Status", copy_to_pool(r->pool, text.view()));
}

const CacheHeaders& headers_for(const LinkRequest& request, const Freshness& freshness) {
  const LocationConfig& location = request.location;
  if (freshness == location.usual_freshness()) return *location.usual_headers;
  return place_in_pool<CacheHeaders>(request.r->pool, *location.cdn, freshness);
}

void add_cache_headers(const LinkRequest& request, const Reply& reply) {
  ngx_http_request_t* r = request.r;
  std::string_view cache_control = request.location.cdn->no_store;
  if (reply.freshness) {
    const CacheHeaders& headers = headers_for(request, *reply.freshness);
    cache_control = headers.cache_control.view();
    const std::string_view own_value = headers.own_header.view();
    if (!own_value.empty()) add_header(r, request.location.cdn->own_header, own_value);
  }
  const ngx_table_elt_t* header = add_header(r, kCacheControl, cache_control);
  if (!reply.target.empty()) list_cache_control(r, *header);
  if (!request.key.key.code.empty()) add_tag(request, reply.earlier_tag);
  if (!reply.retry_after.empty()) add_header(r, "Retry-After", reply.retry_after);
  if (!request.location.cache_status_name->empty() && reply.source != Source::kNone) {
    add_cache_status(r, *request.location.cache_status_name, reply.source);
  }
}

ngx_int_t send_redirect(ngx_http_request_t* r, const Reply& reply) {
  r->headers_out.status = reply.status;
  r->headers_out.location = add_header(r, "Location", reply.target);
  r->headers_out.content_length_n = 0;
  return send_header_only(r);
}

ngx_int_t send_reply(const LinkRequest& request, Reply reply, Worker& worker) {
  ngx_http_request_t* r = request.r;
  const std::int64_t now_ms = worker.loop.clock.unix_ms();
  const std::int64_t started_ms = r->start_sec * 1000 + static_cast<std::int64_t>(r->start_msec);
  worker.loop.counters.count_answer(reply.status, reply.source, now_ms - started_ms);
  set_variables(r, worker.config, kSourceNames[index_of(reply.source)], request.key.key.code,
                reply.target);
  limit_to_earlier_answer(take_earlier_answer(r), request.location, reply);
  add_cache_headers(request, reply);
  if (reply.status == NGX_HTTP_OK) return send_preview_page(r, reply.target, *reply.link);
  if (reply.target.empty()) return send_error_page(r, reply.status, reply.link != nullptr);
  count_click(request, worker, now_ms);
  return send_redirect(r, reply);
}

template <typename MakeReply>
ngx_int_t send_guarded(const LinkRequest& request, MakeReply make_reply) noexcept {
  ngx_int_t status = NGX_ERROR;
  guarded(request.r->connection->log,
          [&] { status = send_reply(request, make_reply(), Worker::current()); });
  return status;
}

}  // namespace

ngx_int_t reply(const LinkRequest& request, const Outcome& outcome) noexcept {
  return send_guarded(request, [&] { return reply_for(request, outcome, Worker::current()); });
}

ngx_int_t reply_over_budget(const LinkRequest& request, std::int64_t wait_ms) noexcept {
  return send_guarded(request, [&] {
    const std::string seconds = std::to_string((wait_ms + 999) / 1000);
    return Reply{.status = NGX_HTTP_TOO_MANY_REQUESTS,
                 .retry_after = copy_to_pool(request.r->pool, seconds)};
  });
}

ngx_int_t reply_wrong_method(const LinkRequest& request) noexcept {
  return send_guarded(request, [&] {
    add_header(request.r, "Allow", "GET, HEAD");
    return Reply{.status = NGX_HTTP_NOT_ALLOWED};
  });
}

}  // namespace edgelink
