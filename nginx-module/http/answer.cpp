#include <algorithm>
#include <string>

#include "common/forwarded_query.hpp"
#include "common/text.hpp"
#include "nginx-module/http/pages.hpp"
#include "nginx-module/http/reply.hpp"
#include "nginx-module/http/worker.hpp"

namespace edgelink {
namespace {

// An edge that may have missed a takedown keeps serving, but lets nobody keep its answers for long.
constexpr std::int64_t kLogBehindMs = 5000;
constexpr std::int64_t kLifetimeWhenBehind = 5;
constexpr std::string_view kRetryOutageAfter = "1";

// NGINX has decoded and tidied the path, but a target should get `rest`, its end, as the visitor
// spelled it. After a rewrite or a "." segment that spelling is lost, and `rest` is encoded anew.
std::string_view as_sent(const ngx_http_request_t* r, std::string_view rest) {
  std::string_view sent = view(r->unparsed_uri);
  sent = take_until(sent, '?');
  if (sent == view(r->uri)) return rest;
  const std::string_view before = view(r->uri).substr(0, r->uri.len - rest.size());
  std::size_t end = 0;
  for (std::size_t i = 0; i < before.size() && end < sent.size(); ++i) {
    end += sent[end] == '%' ? 3 : 1;
  }
  const bool is_intact = r->internal == 0 && end < sent.size() && sent[end] == '/' &&
                         percent_decoded(sent.substr(0, end)) == before;
  return is_intact ? sent.substr(end, sent.find('#', end) - end)
                   : copy_to_pool(r->pool, percent_encoded(rest, "/!$&'()*+,:;=@"));
}

// Empty if the path cannot be forwarded.
std::string_view forwarded(const LinkRequest& request, const LinkRecord& link,
                           std::string_view target) {
  ngx_http_request_t* r = request.r;
  std::optional<std::string> longer;
  if (link.forward_path && !request.preview) {
    const std::string_view rest = request.path.value_or("").substr(request.key.key.code.size());
    if (rest.starts_with('/')) {
      longer = with_path(target, as_sent(r, rest));
      if (!longer) return {};
      target = *longer;
    }
  }
  if (!link.forward_query || r->args.len == 0) return copy_to_pool(r->pool, target);
  return copy_to_pool(r->pool, with_query(target, view(r->args), link.replace_query));
}

Freshness freshness_of(const LinkRecord& link, const LocationConfig& location,
                       std::int64_t now_ms) {
  Freshness freshness = location.usual_freshness();
  if (link.cdn_ttl && freshness.s_maxage > 0) {
    const std::int64_t limit = std::max(location.s_maxage_limit, freshness.s_maxage);
    freshness.s_maxage = std::min<std::int64_t>(*link.cdn_ttl, limit);
  }
  if (link.cdn_ttl == 0) freshness.max_age = 0;
  if (link.expires_at_ms) freshness.end_within((*link.expires_at_ms - now_ms) / 1000);
  return freshness;
}

Reply active_reply(const LinkRequest& request, const LinkRecord& link, std::int64_t now_ms) {
  const unsigned redirect_status = link.status != 0 ? link.status : request.location.status;
  Reply reply{.status = request.preview ? NGX_HTTP_OK : redirect_status,
              .state = LinkState::kActive,
              .freshness = freshness_of(link, request.location, now_ms),
              .target = link.target};
  if (!link.rules.empty()) apply_rules(request, link.rules, reply);
  reply.inputs.query = link.forward_query;
  reply.target = forwarded(request, link, reply.target);
  if (!reply.target.empty()) return reply;
  return {.status = NGX_HTTP_NOT_FOUND, .state = LinkState::kUnknown, .freshness = Freshness{}};
}

// The error, or a redirect to `fallback` if there is one. A preview never redirects.
Reply dead_reply(const LinkRequest& request, LinkState state, std::string_view fallback = {}) {
  const bool is_gone = state == LinkState::kExpired || state == LinkState::kDisabled;
  const LocationConfig& location = request.location;
  Reply reply{.status = is_gone ? 410U : NGX_HTTP_NOT_FOUND,
              .state = state,
              .freshness = Freshness{.s_maxage = is_gone ? location.gone_s_maxage
                                                         : location.negative_s_maxage}};
  if (!fallback.empty() && !request.preview) {
    reply.status = NGX_HTTP_MOVED_TEMPORARILY;
    reply.target = copy_to_pool(request.r->pool, fallback);
  }
  return reply;
}

Reply unknown_reply(const LinkRequest& request, const DomainTable::Domain& domain) {
  if (request.path == "") return dead_reply(request, LinkState::kUnknown, domain.root_url);
  // During a cut-over the old system may still have the link.
  const bool may_fall_back = !leaves_404_to_application(request.r);
  return dead_reply(request, LinkState::kUnknown, may_fall_back ? domain.not_found_url : "");
}

Reply link_reply(const LinkRequest& request, const LinkRecord& link, Worker& worker) {
  const std::int64_t now_ms = worker.loop.clock.unix_ms();
  if (link.is_disabled()) return dead_reply(request, LinkState::kDisabled);
  if (!link.is_live(now_ms)) {
    const DomainTable::Domain domain = worker.domains.table.named(request.key.key.domain);
    return dead_reply(request, LinkState::kExpired,
                      link.expired_url.empty() ? domain.expired_url : link.expired_url);
  }
  if (now_ms >= link.starts_at_ms) return active_reply(request, link, now_ms);
  Reply reply = dead_reply(request, LinkState::kScheduled);
  reply.freshness->end_within((link.starts_at_ms - now_ms) / 1000);
  return reply;
}

bool is_behind_the_log(const Worker& worker) {
  return worker.zone.log().lag_ms(worker.loop.clock.steady_ms()) > kLogBehindMs;
}

// A path that holds no code needs no lookup. So nothing else would end its redirect to a fallback,
// on an edge that is cut off.
bool is_outdated_fallback(const LinkRequest& request, const Reply& reply, const Worker& worker) {
  const LocationConfig& location = request.location;
  return reply.source == Source::kNone && !reply.target.empty() &&
         worker.zone.log().lag_ms(worker.loop.clock.steady_ms()) >
             std::max(kLogBehindMs, location.cache_ttl + location.cache_stale);
}

}  // namespace

Reply reply_for(const LinkRequest& request, const Outcome& outcome) {
  Worker& worker = Worker::current();
  if (outcome.kind == Outcome::Kind::kUnavailable) {
    return {.status = NGX_HTTP_SERVICE_UNAVAILABLE, .retry_after = kRetryOutageAfter};
  }
  const bool is_link = outcome.kind == Outcome::Kind::kLink;
  Reply reply = is_link
                    ? link_reply(request, outcome.link, worker)
                    : unknown_reply(request, worker.domains.table.named(request.key.key.domain));
  if (is_link) reply.link = &outcome.link;
  reply.source = outcome.source;
  if (is_outdated_fallback(request, reply, worker)) return reply_for(request, {});
  if (outcome.unverified) {
    reply.freshness.reset();
  } else if (outcome.source == Source::kStale || is_behind_the_log(worker)) {
    reply.freshness->stale_while_revalidate = reply.freshness->stale_if_error = 0;
    reply.freshness->end_within(kLifetimeWhenBehind);
  }
  return reply;
}

Reply reply_for_unknown_host(const LinkRequest& request) {
  Worker& worker = Worker::current();
  worker.loop.counters.unknown_hosts.add();
  worker.domains.log_unknown(view(request.r->headers_in.server));
  // The host may be a domain that this edge has yet to hear of.
  if (!worker.zone.log().is_ready() || is_behind_the_log(worker)) return reply_for(request, {});
  return {.status = NGX_HTTP_NOT_FOUND, .state = LinkState::kUnknown};
}

}  // namespace edgelink
