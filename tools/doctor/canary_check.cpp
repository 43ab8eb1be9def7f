#include <fmt/format.h>

#include <boost/url/url_view.hpp>
#include <thread>

#include "common/link_record.hpp"
#include "common/text.hpp"
#include "create-service/base/crypto.hpp"
#include "create-service/base/http_client.hpp"
#include "tools/doctor/checks.hpp"

namespace edgelink {
namespace {

constexpr std::chrono::seconds kCanaryLifetime(600);
constexpr std::int64_t kLongestNotFoundSeconds = 300;
constexpr const char* kHeadersFix =
    "Set whatever is in front of NGINX to respect the origin's Cache-Control and pass it on.";

// The value of a Cache-Control directive such as "max-age", or 0.
std::int64_t lifetime_in(const HttpReply& reply, std::string_view name) {
  for (std::string_view rest = reply.header("cache-control"); !rest.empty();) {
    std::string_view directive = trimmed(take_until(rest, ','));
    if (ascii_lower(take_until(directive, '=')) == name)
      return parse_number<std::int64_t>(directive).value_or(0);
  }
  return 0;
}

std::int64_t longest_lifetime(const HttpReply& reply) {
  return std::max(lifetime_in(reply, "max-age"), lifetime_in(reply, "s-maxage"));
}

using AskForCode = std::function<HttpReply(const std::string& code)>;  // as the public would

void examine_unknown_code(const HttpReply& reply, Findings& findings) {
  if (reply.status != 404) {
    findings.fault(fmt::format("An unknown code gets {}, not 404.", reply.status),
                   "Check that the URL leads to an `edgelink` location that reaches the primary.");
  } else if (longest_lifetime(reply) > kLongestNotFoundSeconds) {
    findings.advise("A 404 may be cached for over 5 minutes, hiding a link made meanwhile.",
                    "Lower edgelink_negative_s_maxage. " + std::string(kHeadersFix));
  }
}

void examine_caching(const HttpReply& redirect, Findings& findings) {
  const std::string_view caching = redirect.header("cache-control");
  const std::int64_t in_browsers = lifetime_in(redirect, "max-age");
  if (caching.empty()) {
    findings.fault("The redirect has no Cache-Control, so caches choose how long to keep it.",
                   kHeadersFix);
  } else if (longest_lifetime(redirect) > kCanaryLifetime.count()) {
    findings.fault(fmt::format("\"Cache-Control: {}\" outlasts the link's expiry.", caching),
                   kHeadersFix);
  } else if (in_browsers > 0) {
    findings.advise(
        fmt::format("Browsers may keep a redirect for {} s, and cannot be purged.", in_browsers),
        "Set edgelink_max_age 0, unless that is intended.");
  } else {
    findings.ok(
        fmt::format("A new link gets {}, with \"Cache-Control: {}\".", redirect.status, caching));
  }
  if (!redirect.header("set-cookie").empty()) {
    findings.advise("The redirect sets a cookie, which stops most CDNs from caching it.",
                    "Remove whatever adds Set-Cookie in front of the module.");
  }
}

void examine_takedown(const AskForCode& visit, const Link& link, Duration patience,
                      Findings& findings) {
  constexpr Duration kBetweenVisits(250);
  const Time disabled = current_time();
  int status = 0;
  while ((status = visit(link.code).status) != 410 && current_time() < disabled + patience) {
    std::this_thread::sleep_for(kBetweenVisits);
  }
  if (status == 410) {
    return findings.ok(fmt::format("Once disabled, it got 410 within {} ms.",
                                   unix_ms(current_time()) - unix_ms(disabled)));
  }
  findings.fault(
      fmt::format("{} after it was disabled, it still gets {}.", format_duration(patience), status),
      "List each cache in front of NGINX under [[cdn]], set edgelink_cdn to match, "
      "and run `edgelink serve`. For a slow CDN, raise --wait.");
}

}  // namespace

// The canary is a link that soon expires. Its target is never requested.
void examine_canary(Service& service, Findings& findings, const CanaryPlan& plan) {
  // With "bot" in the agent's name, these visits are not counted as clicks.
  HttpHeaders headers{{"User-Agent", "edgelink-doctor-bot"}};
  if (!plan.domain.empty()) {
    // The URL may be an edge's own address, and an edge picks the domain by the request's Host.
    const Domains& domains = service.domains();
    const std::string host = domains.find(domains.configured_key_of(plan.domain))->host;
    if (boost::urls::url_view(plan.url).encoded_host() != host) headers.emplace_back("Host", host);
  }
  HttpClient client;
  const AskForCode visit = [&](const std::string& code) {
    return client.send({.url = plan.url + "/" + code, .headers = headers});
  };
  examine_unknown_code(visit(random_text(20)), findings);

  // A proxy that rewrites Location tends to change escapes, a '+' or a fragment, so it has each.
  const std::string target = "https://example.net/edgelink-doctor?" + random_text(8) + "=a%2Fb+c#d";
  const Link link =
      service.link_creator().create({.link = {.domain = plan.domain,
                                              .url = target,
                                              .expires_at = current_time() + kCanaryLifetime,
                                              .forward_query = true}},
                                    operator_caller("edgelink-doctor"));
  const HttpReply reply = visit(link.code);
  if (!is_redirect_status(reply.status)) {
    return findings.fault(
        fmt::format("The new link {}/{} gets {}, not a redirect.", plan.url, link.code,
                    reply.status),
        "Check that its edge reads this database, and that --domain is its edgelink_domain.");
  }
  if (reply.header("location") != target) {
    return findings.fault(
        fmt::format("It leads to {}, not to {}.", reply.header("location"), target),
        "Use the final https address, and stop any proxy from rewriting Location.");
  }
  examine_caching(reply, findings);

  // By now a CDN may hold the answer for no query, and must not give it to a visitor who sends one.
  const std::string query = "visitor=" + random_text(8);
  if (visit(link.code + "?" + query).header("location").find(query) == std::string::npos) {
    findings.fault(
        "The query is lost on the way, so links that forward it lead to the wrong place.",
        "Pass the query on to the edges. Keep it in the CDN's cache key too, or set "
        "edgelink_cdn_ignores_query on.");
  }

  service.links().disable({{link.domain, link.code}}, {command_line_actor(), "a check by doctor"});
  examine_takedown(visit, link, plan.patience, findings);
}

}  // namespace edgelink
