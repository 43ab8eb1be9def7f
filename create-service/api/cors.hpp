#pragma once

#include <algorithm>
#include <boost/url/parse.hpp>
#include <boost/url/url.hpp>
#include <optional>
#include <string>
#include <vector>

#include "common/text.hpp"
#include "create-service/api/request.hpp"
#include "create-service/base/settings.hpp"

namespace edgelink {

// The `cors_origins` setting: the sites whose pages a browser lets call the APIs.
class Cors {
 public:
  // Throws BadSetting.
  explicit Cors(const Settings& settings) {
    for (const std::string& text : settings.text_list("cors_origins")) {
      const auto parsed = boost::urls::parse_absolute_uri(text);
      if (!parsed || parsed->encoded_host().empty() || parsed->has_userinfo() ||
          parsed->encoded_target().size() > 1 || text.find('*') != std::string::npos) {
        settings.refuse("cors_origins",
                        "must list origins, such as https://app.example, without a path or a *");
      }
      // A browser sends its origin in lower case, and leaves out the scheme's usual port.
      boost::urls::url url(*parsed);
      if (url.port_number() == boost::urls::default_port(url.scheme_id())) url.remove_port();
      origins_.push_back(ascii_lower(url.encoded_origin()));
    }
  }

  // The answer, if this is a browser asking on behalf of a listed origin.
  std::optional<Response> preflight(const Request& request) const {
    if (request.method != "OPTIONS" || !allows(request)) return std::nullopt;
    const std::string headers(request.header("access-control-request-headers").value_or(""));
    return Response{.status = 204,
                    .headers = {{"Access-Control-Allow-Methods", "GET, POST, PUT, PATCH, DELETE"},
                                {"Access-Control-Allow-Headers", headers},
                                {"Access-Control-Max-Age", "3600"}}};
  }

  // "*" means every header only without credentials. We allow none, since no key is in a cookie.
  void add_headers(const Request& request, Response& response) const {
    if (origins_.empty()) return;
    response.headers.emplace_back("Vary", "Origin");
    if (!allows(request)) return;
    response.headers.emplace_back("Access-Control-Allow-Origin", *request.header("origin"));
    response.headers.emplace_back("Access-Control-Expose-Headers", "*");
  }

 private:
  bool allows(const Request& request) const {
    return std::ranges::find(origins_, request.header("origin").value_or("")) != origins_.end();
  }

  std::vector<std::string> origins_;
};

}  // namespace edgelink
