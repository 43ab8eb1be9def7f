#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "create-service/api/operations.hpp"

// What the parts of Shlink's API share.

namespace edgelink::shlink {

std::vector<Route> short_url_routes(const Operations& operations);
std::vector<Route> listing_routes(const Operations& operations);

Json short_url_json(const ClickedLink& found, const Domains& domains);
Json visits_json(ClickCounts counts);

// Clients switch on `type`, which is given here without the URL that all of them start with.
Response problem_response(int status, std::string_view type, std::string_view title,
                          std::string_view detail, const Json& more);

// A request's body as an object, whether it was sent as JSON or as a form.
Json body_of(const Request& request);

// RFC 3339, or a date alone, which is its midnight in UTC. Throws a 400 Problem.
Time date_field(std::string_view name, std::string text);

// As Shlink stores a tag: " Summer Sale" is "summer-sale".
std::string normalised_tag(std::string_view tag);

// Shlink takes a parameter that is empty as one that is absent.
std::optional<std::string> given(const Request& request, std::string_view name);

}  // namespace edgelink::shlink
