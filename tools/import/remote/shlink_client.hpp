#pragma once

#include <cstdint>
#include <string>

#include "create-service/base/json_fwd.hpp"
#include "tools/import/remote/retrying_client.hpp"

namespace edgelink {

struct ShlinkServer {
  std::string url;  // what comes before /rest/
  std::string api_key;
};

// Reads a Shlink server's links through its REST API. Throws InputError, which never has the key.
class ShlinkClient {
 public:
  ShlinkClient(ShlinkServer server, RetryingClient::OnWait on_wait);

  // {"data": [link...], "pagination": {...}} as Shlink sends it, with each link's `redirectRules`.
  Json page(std::int64_t number);

 private:
  HttpReply get(const std::string& path);
  void add_rules(Json& link);

  ShlinkServer server_;
  RetryingClient client_;
  int version_ = 3;
  bool has_rules_route_ = true;
};

}  // namespace edgelink
