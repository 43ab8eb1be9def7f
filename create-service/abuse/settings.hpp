#pragma once

#include "create-service/base/settings.hpp"

namespace edgelink {

inline std::vector<Setting> abuse_settings() {
  using enum SettingType;
  return {
      {"abuse.creates_per_key", kRate, "10000/m",
       "How many links a key may create, unless `keys add --rate` gave it its own limit."},
      {"abuse.creates_per_address", kRate, "20000/m",
       "How many links one client address, or one IPv6 /64, may create with keys that are not "
       "unlimited."},
      {"abuse.failed_authentications", kRate, "30/m",
       "How many requests with a bad key one client address may send."},
      {.name = "abuse.redis_timeout",
       .type = kDuration,
       .fallback = "250ms",
       .help = "How long a rate limit waits for Redis before this instance counts alone.",
       .min = 1,
       .max = 60'000},
      {"abuse.reserved_aliases", kTextList, "",
       "Aliases that nobody may take, in any letter case, besides the built-in ones. One that ends "
       "in `/` reserves every code beneath it."},
      {"abuse.brands", kTextList, "", "Names that only an admin's alias may resemble."},
      {"abuse.wide_aliases", kBoolean, "false",
       "Whether the API takes aliases with `/`, punctuation and non-ASCII characters, as imports "
       "do."},
      {"abuse.allowed_schemes", kTextList, "",
       "Schemes that a target may have besides http and https, such as `mailto`, `tel` or an app's "
       "own. `javascript`, `data`, `file` and their kind are never allowed."},
      {"abuse.blocklists", kTextList, "",
       "Files of domains and URLs that no link may lead to. Each is read again when it changes."},
      {"abuse.allowed_hosts", kTextList, "",
       "Hosts, with their subdomains, that blocklists and Web Risk do not apply to."},
      {.name = "abuse.recheck_after",
       .type = kDuration,
       .fallback = "1h",
       .help = "How old a new link is when it is checked a second time.",
       .max = 24 * 3600 * 1000},
      {.name = "abuse.recheck_popular",
       .type = kInteger,
       .fallback = "1000",
       .help =
           "How many of the links most clicked today and yesterday are checked again; 0 for none.",
       .max = 100'000},
      {.name = "abuse.recheck_interval",
       .type = kDuration,
       .fallback = "1h",
       .help = "How often the popular links are checked again.",
       .min = 1000},
      {.name = "web_risk.api_key",
       .help = "A Google Web Risk key. Without one, nothing is looked up.",
       .secret = true},
      {.name = "web_risk.when_down",
       .fallback = "allow",
       .help = "What becomes of a create when Web Risk gives no verdict: `allow` leaves the link "
               "to the re-check, and `refuse` answers 503.",
       .choices = {"allow", "refuse"}},
      {.name = "web_risk.threat_types",
       .type = kTextList,
       .fallback = "MALWARE,SOCIAL_ENGINEERING,UNWANTED_SOFTWARE",
       .help = "The lists to ask about.",
       .choices = {"MALWARE", "SOCIAL_ENGINEERING", "UNWANTED_SOFTWARE",
                   "SOCIAL_ENGINEERING_EXTENDED_COVERAGE"}},
      {"web_risk.lookups", kRate, "6000/m",
       "Your quota of lookups, which all instances share. Re-checks stop once half of it is used."},
      {.name = "web_risk.timeout",
       .type = kDuration,
       .fallback = "1s",
       .help = "How long one lookup may take. A batch gets ten times as long.",
       .min = 1,
       .max = 60'000},
      {"web_risk.url", kText, "https://webrisk.googleapis.com", "Where Web Risk's API is."}};
}

}  // namespace edgelink
