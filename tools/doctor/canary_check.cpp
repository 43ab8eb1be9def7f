#include <fmt/format.h>

#include <boost/url/url_view.hpp>
#include <chrono>
#include <thread>

#include "common/link_record.hpp"
#include "common/text.hpp"
#include "create-service/base/crypto.hpp"
#include "create-service/base/http_client.hpp"
#include "create-service/base/json.hpp"
#include "tools/doctor/checks.hpp"

namespace edgelink {
namespace {

constexpr std::chrono::seconds kCanaryLifetime(600);
constexpr std::int64_t kLongestNotFoundSeconds = 300;
constexpr const char* kCanaryOwner = "edgelink-doctor";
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

// A link that soon expires, visited as the public would. Its target is never requested.
class Canary {
 public:
  Canary(Service& service, Findings& findings, const CanaryPlan& plan)
      : service_(service), findings_(findings), plan_(plan) {
    if (plan.domain.empty()) return;
    // The URL may be an edge's own address, and an edge picks the domain by the request's Host.
    const Domains& domains = service.domains();
    const std::string host = domains.find(domains.configured_key_of(plan.domain))->host;
    if (boost::urls::url_view(plan.url).encoded_host() != host) host_ = host;
  }

  void examine() {
    examine_unknown_code();
    create();
    if (!examine_redirect()) return;
    examine_forwarding();
    service_.links().disable({{domain_, code_}}, {command_line_actor(), "a check by doctor"});
    examine_takedown();
  }

 private:
  HttpReply visit(const std::string& code) {
    // With "bot" in the agent's name, these visits are not counted as clicks.
    OutgoingRequest request{.url = plan_.url + "/" + code,
                            .headers = {{"User-Agent", "edgelink-doctor-bot"}}};
    if (!host_.empty()) request.headers.emplace_back("Host", host_);
    return client_.send(request);
  }

  void create() {
    // A proxy that rewrites Location tends to change escapes, a '+' or a fragment, so it has each.
    target_ = "https://example.net/edgelink-doctor?" + random_text(8) + "=a%2Fb+c#d";
    const Link link =
        service_.link_creator().create({.url = target_,
                                        .domain = plan_.domain,
                                        .expires_at = current_time() + kCanaryLifetime,
                                        .forward_query = true},
                                       operator_caller(kCanaryOwner));
    domain_ = link.domain;
    code_ = link.code;
  }

  void examine_unknown_code() {
    const HttpReply reply = visit(random_text(20));
    if (reply.status != 404) {
      findings_.fault(
          fmt::format("An unknown code gets {}, not 404.", reply.status),
          "Check that the URL leads to an `edgelink` location that reaches the primary.");
    } else if (std::max(lifetime_in(reply, "max-age"), lifetime_in(reply, "s-maxage")) >
               kLongestNotFoundSeconds) {
      findings_.advise("A 404 may be cached for over 5 minutes, hiding a link made meanwhile.",
                       "Lower edgelink_negative_s_maxage. " + std::string(kHeadersFix));
    }
  }

  bool examine_redirect() {
    const HttpReply reply = visit(code_);
    if (!is_redirect_status(reply.status)) {
      findings_.fault(
          fmt::format("The new link {}/{} gets {}, not a redirect.", plan_.url, code_,
                      reply.status),
          "Check that its edge reads this database, and that --domain is its edgelink_domain.");
      return false;
    }
    if (reply.header("location") != target_) {
      findings_.fault(fmt::format("It leads to {}, not to {}.", reply.header("location"), target_),
                      "Use the final https address, and stop any proxy from rewriting Location.");
      return false;
    }
    const std::string_view caching = reply.header("cache-control");
    const std::int64_t in_browsers = lifetime_in(reply, "max-age");
    if (caching.empty()) {
      findings_.fault("The redirect has no Cache-Control, so caches choose how long to keep it.",
                      kHeadersFix);
    } else if (std::max(in_browsers, lifetime_in(reply, "s-maxage")) > kCanaryLifetime.count()) {
      findings_.fault(fmt::format("\"Cache-Control: {}\" outlasts the link's expiry.", caching),
                      kHeadersFix);
    } else if (in_browsers > 0) {
      findings_.advise(
          fmt::format("Browsers may keep a redirect for {} s, and cannot be purged.", in_browsers),
          "Set edgelink_max_age 0, unless that is intended.");
    } else {
      findings_.ok(
          fmt::format("A new link gets {}, with \"Cache-Control: {}\".", reply.status, caching));
    }
    if (!reply.header("set-cookie").empty()) {
      findings_.advise("The redirect sets a cookie, which stops most CDNs from caching it.",
                       "Remove whatever adds Set-Cookie in front of the module.");
    }
    return true;
  }

  // By now a CDN may hold the answer for no query, and must not give it to a visitor who sends one.
  void examine_forwarding() {
    const std::string query = "visitor=" + random_text(8);
    const HttpReply reply = visit(code_ + "?" + query);
    if (reply.header("location").find(query) != std::string::npos) return;
    findings_.fault(
        "The query is lost on the way, so links that forward it lead to the wrong place.",
        "Pass the query on to the edges. Keep it in the CDN's cache key too, or set "
        "edgelink_cdn_ignores_query on.");
  }

  void examine_takedown() {
    constexpr Duration kBetweenVisits(250);
    const Time disabled = current_time();
    int status = visit(code_).status;
    while (status != 410 && current_time() < disabled + plan_.patience) {
      std::this_thread::sleep_for(kBetweenVisits);
      status = visit(code_).status;
    }
    if (status == 410) {
      return findings_.ok(fmt::format("Once disabled, it got 410 within {} ms.",
                                      unix_ms(current_time()) - unix_ms(disabled)));
    }
    findings_.fault(fmt::format("{} after it was disabled, it still gets {}.",
                                format_duration(plan_.patience), status),
                    "List each cache in front of NGINX under [[cdn]], set edgelink_cdn to match, "
                    "and run `edgelink serve`. For a slow CDN, raise --wait.");
  }

  Service& service_;
  Findings& findings_;
  const CanaryPlan& plan_;
  HttpClient client_;
  std::string host_;  // empty: the URL's own
  std::string domain_;
  std::string code_;
  std::string target_;
};

}  // namespace

void examine_canary(Service& service, Findings& findings, const CanaryPlan& plan) {
  Canary(service, findings, plan).examine();
}

}  // namespace edgelink
