// Chooses among a link's targets by who is asking.
#include <algorithm>
#include <charconv>
#include <utility>

#include "common/hash.hpp"
#include "common/link_rules.hpp"
#include "common/text.hpp"
#include "nginx-module/http/reply.hpp"
#include "nginx-module/http/response.hpp"
#include "nginx-module/http/visit.hpp"

namespace edgelink {
namespace {

// The country headers that config/cdn/varnish.vcl and fastly.vcl put in an answer's key.
constexpr std::string_view kKeyedCountryHeaders[] = {"cf-ipcountry", "cloudfront-viewer-country",
                                                     "cdn-requestcountrycode", "fastly-country"};

// A visitor, in the words that rules use. What is not known is empty, and meets no condition.
struct Visitor {
  std::string_view os;
  std::string_view device;
  std::string_view country;       // in any case
  std::string_view language;      // in any case
  unsigned percentile = 0;        // from 0 to 99
  bool is_country_keyed = false;  // it comes from a header by which the shipped VCL keys answers
};

bool is_same_subtag(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, [](char x, char y) { return ascii_lower(x) == ascii_lower(y); });
}

// RFC 4647's extended filtering: "de" covers "de-AT", and "zh-TW" covers "zh-Hant-TW". Only
// languages have a '-', so for other conditions this is equality.
bool covers(std::string_view listed, std::string_view value) {
  if (!is_same_subtag(take_short(listed, '-'), take_short(value, '-'))) return false;
  while (!listed.empty()) {
    const std::string_view wanted = take_short(listed, '-');
    for (auto next = take_short(value, '-'); !is_same_subtag(wanted, next);
         next = take_short(value, '-')) {
      if (next.size() <= 1) return false;  // the end, or the start of an extension
    }
  }
  return true;
}

bool holds(std::string_view condition, std::string_view value) {
  if (condition.empty()) return true;
  while (!condition.empty()) {
    if (covers(take_short(condition, ','), value)) return true;
  }
  return false;
}

std::string_view without_blanks(std::string_view text) {
  return !text.empty() && text.front() > ' ' && text.back() > ' ' ? text : trimmed(text);
}

// From " q=0.8". A weight that cannot be read is 0, which means "not acceptable".
double weight_in(std::string_view parameter) {
  if (parameter.empty()) return 1;
  take_until(parameter, '=');
  parameter = without_blanks(parameter);
  double weight = 0;
  std::from_chars(parameter.begin(), parameter.end(), weight, std::chars_format::fixed);
  return weight;
}

// The first of the tags that have the highest weight in an Accept-Language header.
std::string_view preferred_language(std::string_view accept_language) {
  std::string_view best;
  double best_weight = 0;
  while (!accept_language.empty() && best_weight < 1) {
    std::string_view item = take_short(accept_language, ',');
    const std::string_view tag = without_blanks(take_short(item, ';'));
    const double weight = weight_in(item);
    if (weight > best_weight && !tag.empty() && tag != "*") {
      best = tag;
      best_weight = weight;
    }
  }
  return best;
}

Inputs inputs_of(std::string_view rules) {
  Inputs inputs;
  while (!rules.empty()) {
    const RuleView rule = take_rule(rules);
    inputs.agent |= !rule.os.empty() || !rule.device.empty();
    inputs.language |= !rule.language.empty();
    inputs.country |= !rule.country.empty();
    inputs.address |= !rule.percent.empty();
  }
  return inputs;
}

// The same on every edge, and unrelated between links. An IPv6 client changes the second half of
// its address by itself, and the agent tells apart people who share an address.
unsigned percentile_of(const LinkRequest& request) {
  const ngx_http_request_t* r = request.r;
  const std::string_view address = address_bytes(r);
  // A listener for both families sees an IPv4 client as an IPv6 one, whose first half is zeros.
  const bool is_ipv4 = address.starts_with(std::string_view("\0\0\0\0\0\0\0\0\0\0\xFF\xFF", 12));
  const std::uint64_t client =
      hash_bytes(is_ipv4 ? address.substr(12) : address.substr(0, 8), hash_key(request.key.key, 0));
  return hash_bytes(value_of(r->headers_in.user_agent), client) % 100;
}

// Reads only what `inputs` asks for.
Visitor visitor_of(const LinkRequest& request, const Inputs& inputs) {
  Worker& worker = Worker::current();
  ngx_http_request_t* r = request.r;
  Visitor visitor;
  if (inputs.agent) {
    const Agent agent = worker.agents.describe(value_of(r->headers_in.user_agent));
    visitor = {agent.os, device_name(agent.device)};
  }
  if (inputs.address) visitor.percentile = percentile_of(request);
  if (!inputs.country && !inputs.language) return visitor;

  const std::string_view country_header = request.location.named_country_header();
  visitor.is_country_keyed =
      country_header.empty() || std::ranges::count(kKeyedCountryHeaders, country_header) > 0;
  int country_headers = 0;
  bool has_language = false;
  for_each_header(r->headers_in.headers, [&](const ngx_table_elt_t& header) {
    const std::string_view name = view({header.key.len, header.lowcase_key});
    if (is_country_header(name, country_header)) {
      visitor.country = view(header.value);
      // A CDN keys on the first header of a name, and not on their order. A visitor who sends
      // several could leave an answer under another country's key.
      if (++country_headers > 1) visitor.is_country_keyed = false;
    } else if (name == "accept-language" && !std::exchange(has_language, true)) {
      visitor.language = preferred_language(view(header.value));
    }
  });
  if (inputs.country && visitor.country.empty() && worker.config.countries) {
    visitor.country = worker.config.countries->country_of(r->connection->sockaddr);
    visitor.is_country_keyed = false;
  }
  return visitor;
}

}  // namespace

// The first rule whose conditions all hold wins. Each percent takes the next share of percentiles.
void apply_rules(const LinkRequest& request, std::string_view rules, Reply& reply) noexcept {
  const Inputs& inputs = reply.inputs = inputs_of(rules);
  const Visitor visitor = visitor_of(request, inputs);
  if (inputs.address || (inputs.country && !visitor.is_country_keyed))
    reply.freshness->s_maxage = 0;
  unsigned shared_out = 0;
  while (!rules.empty()) {
    const RuleView rule = take_rule(rules);
    if (!rule.percent.empty()) {
      const unsigned first = shared_out;
      shared_out += parse_number<unsigned>(rule.percent).value_or(0);
      if (visitor.percentile < first || visitor.percentile >= shared_out) continue;
    }
    if (holds(rule.os, visitor.os) && holds(rule.device, visitor.device) &&
        holds(rule.country, visitor.country) && holds(rule.language, visitor.language)) {
      reply.target = rule.target;
      return;
    }
  }
}

}  // namespace edgelink
