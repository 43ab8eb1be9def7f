#pragma once

#include <string_view>

#include "create-service/base/http_client.hpp"
#include "create-service/base/time.hpp"

namespace edgelink {

struct AwsSigner {
  std::string_view access_key_id;
  std::string_view secret_access_key;
  std::string_view session_token;  // may be empty
  std::string_view region;
  std::string_view service;

  // Adds Host, X-Amz-Date, any token and a Signature Version 4 Authorization, which covers every
  // header. The URL has no query, and no header is repeated or has spaces in a row.
  void sign(OutgoingRequest& request, Time now) const;
};

}  // namespace edgelink
