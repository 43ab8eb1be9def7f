#include "tools/import/remote/shlink_client.hpp"

#include <fmt/core.h>

#include <chrono>
#include <stdexcept>
#include <utility>

#include "common/text.hpp"
#include "create-service/base/files/input_stream.hpp"
#include "create-service/base/json.hpp"

namespace edgelink {
namespace {

constexpr int kLinksPerPage = 500;
constexpr int kNotFound = 404;

// Shlink copies titles from web pages, so one may have a NUL, for which parse_json() would refuse
// the whole page. It becomes the replacement character.
std::string without_nuls(std::string json) {
  for (std::size_t at = 0; (at = json.find('\\', at)) != json.npos; at += 2) {
    if (json.compare(at, 6, "\\u0000") == 0) json.replace(at + 2, 4, "FFFD");
  }
  return json;
}

Json body_of(const HttpReply& reply) {
  if (reply.status == 401 || reply.status == 403) {
    throw InputError(fmt::format("Shlink refuses the API key (status {})", reply.status));
  }
  if (!reply.is_success()) {
    const bool wrong_address = reply.status == kNotFound || reply.status < 400;
    throw InputError(fmt::format("Shlink answered {}{}", reply.status,
                                 wrong_address ? ". --shlink takes its own address, which ends "
                                                 "before /rest/; no redirect is followed"
                                               : ""));
  }
  try {
    return parse_json(without_nuls(reply.body));
  } catch (const std::runtime_error& error) {
    throw InputError(fmt::format("the answer is not from Shlink's API: its {}", error.what()));
  }
}

}  // namespace

ShlinkClient::ShlinkClient(ShlinkServer server, RetryingClient::OnWait on_wait)
    : server_(std::move(server)), client_(std::move(on_wait)) {}

HttpReply ShlinkClient::get(const std::string& path) {
  try {
    return client_.send(
        {.url = fmt::format("{}/rest/v{}/short-urls{}", server_.url, version_, path),
         .headers = {{"X-Api-Key", server_.api_key}, {"Accept", "application/json"}},
         .timeout = std::chrono::minutes(2),
         .max_reply_bytes = std::size_t{16} << 20});
  } catch (const HttpError& error) {
    throw InputError(std::string("cannot reach Shlink: ") + error.what());
  }
}

Json ShlinkClient::page(std::int64_t number) {
  // Shlink pages by offset, and links with equal sort keys may change places between two requests.
  // Thousands of imported links can share a date, but only one on each domain has a code.
  const std::string query =
      fmt::format("?page={}&itemsPerPage={}&orderBy=shortCode-ASC", number, kLinksPerPage);
  HttpReply reply = get(query);
  if (reply.status == kNotFound && version_ == 3) {  // before Shlink 3.3
    version_ = 2;
    reply = get(query);
  }
  if (!reply.header("Edgelink-Service").empty()) {
    throw InputError(
        "this address is answered by edgelink, not Shlink. Give Shlink's own, or use `edgelink "
        "export`");
  }
  Json page = body_of(reply).at("shortUrls");
  for (Json& link : page.at("data")) {
    add_rules(link);
  }
  return page;
}

// Shlink 3 has no rules, and Shlink 4 did not at first say in its list which links have some.
void ShlinkClient::add_rules(Json& link) {
  if (link.contains("deviceLongUrls")) return;
  if (!link.value("hasRedirectRules", has_rules_route_)) {
    link["redirectRules"] = Json::array();
    return;
  }
  std::string path = fmt::format("/{}/redirect-rules",
                                 percent_encoded(link.at("shortCode").get<std::string>(), "/"));
  if (const Json domain = link.value("domain", Json()); domain.is_string()) {
    path += "?domain=" + percent_encoded(domain.get<std::string>());
  }
  const HttpReply reply = get(path);
  if (reply.status != kNotFound) {
    link["redirectRules"] = body_of(reply).at("redirectRules");
  } else if (reply.body.find("short-url-not-found") == std::string::npos) {
    has_rules_route_ = false;
  }
}

}  // namespace edgelink
