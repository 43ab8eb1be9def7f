#include "create-service/api/http/http_text.hpp"

#include <boost/beast/http/status.hpp>

#include "common/text.hpp"

namespace edgelink {

ListenAddress listen_address(const Settings& settings) {
  const std::string_view text = settings.text("listen");
  const std::size_t colon = text.rfind(':');
  const auto port = parse_number<std::uint16_t>(text.substr(colon + 1));
  if (colon == std::string_view::npos || colon == 0 || !port) {
    settings.refuse("listen", "must be a host and a port, such as 127.0.0.1:8081 or [::]:8081");
  }
  return {std::string(trimmed(text.substr(0, colon), "[]")), *port};
}

std::string_view reason_phrase(int status) {
  return boost::beast::http::obsolete_reason(static_cast<boost::beast::http::status>(status));
}

}  // namespace edgelink
