#include "tests/harness/api_contract.hpp"

#include <valijson/adapters/nlohmann_json_adapter.hpp>
#include <valijson/schema.hpp>
#include <valijson/schema_parser.hpp>
#include <valijson/validator.hpp>

#include "common/text.hpp"

namespace edgelink::test {
namespace {

bool fits_template(std::string_view path, std::string_view pattern) {
  while (!path.empty() && !pattern.empty()) {
    const std::string_view segment = take_until(path, '/');
    const std::string_view expected = take_until(pattern, '/');
    if (segment != expected && !expected.starts_with('{')) return false;
  }
  return path.empty() && pattern.empty();
}

constexpr const char* kDateTimePattern =
    R"(^\d{4}-((0[1-9]|1[0-2])-(0[1-9]|[12]\d)|(0[13-9]|1[0-2])-30|(0[13578]|1[02])-31))"
    R"(T([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$)";

// Valijson holds null against a format too, and compiles the format's regex anew for every value.
// A pattern applies only to strings, and each validator compiles it once.
void turn_formats_into_patterns(nlohmann::json& schema) {
  if (!schema.is_structured()) return;
  for (nlohmann::json& part : schema) {
    turn_formats_into_patterns(part);
  }
  if (schema.contains("format") && schema["format"] == "date-time") {
    schema["pattern"] = kDateTimePattern;
    schema.erase("format");
  }
}

}  // namespace

ApiContract::ApiContract(nlohmann::json document) : document_(std::move(document)) {
  turn_formats_into_patterns(document_);
}

const nlohmann::json* ApiContract::operation_for(const Request& request) const {
  std::string path = request.path.substr(0, request.path.find('?'));
  if (path.starts_with("/links")) path = "/api" + path;
  const std::string method = request.method == "HEAD" ? "get" : ascii_lower(request.method);
  // Keys are sorted and '{' follows the letters, so a fixed segment wins over a parameter.
  for (const auto& route : document_.at("paths").items()) {
    if (fits_template(path, route.key()) && route.value().contains(method)) {
      return &route.value().at(method);
    }
  }
  return nullptr;
}

const nlohmann::json& ApiContract::resolved(const nlohmann::json& object) const {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): it is a part of the document
  if (!object.contains("$ref")) return object;
  return document_.at(nlohmann::json::json_pointer(object.at("$ref").get<std::string>().substr(1)));
}

std::string ApiContract::violation(const Request& request, const Response& response) const {
  if (response.status == 0) return "";
  const nlohmann::json* operation = operation_for(request);
  if (operation == nullptr) return response.status >= 400 ? "" : "the route is not described";

  const nlohmann::json& responses = operation->at("responses");
  const std::string status = std::to_string(response.status);
  auto found = responses.find(status);
  if (found == responses.end()) found = responses.find(status.substr(0, 1) + "XX");
  if (found == responses.end() && response.status >= 400) found = responses.find("default");
  if (found == responses.end()) return "status " + status + " is not described";

  const nlohmann::json& described = resolved(*found);
  const nlohmann::json headers = described.value("headers", nlohmann::json::object());
  for (const auto& header : headers.items()) {
    if (resolved(header.value()).value("required", false) && !response.has_header(header.key())) {
      return "the header " + header.key() + " is missing";
    }
  }
  if (!described.contains("content")) return response.body.empty() ? "" : "no body is described";
  const std::string content_type = response.header("Content-Type");
  const std::string type = content_type.substr(0, content_type.find(';'));
  if (!described.at("content").contains(type)) return "the type " + type + " is not described";
  const nlohmann::json& content = described.at("content").at(type);
  if (!type.ends_with("json") || !content.contains("schema") || request.method == "HEAD") return "";
  return schema_violation(content.at("schema"), response.body);
}

std::string ApiContract::schema_violation(const nlohmann::json& schema,
                                          const std::string& body) const {
  using valijson::adapters::NlohmannJsonAdapter;
  const nlohmann::json value = nlohmann::json::parse(body, nullptr, false);
  if (value.is_discarded()) return "the body is not JSON";

  // References are resolved from the root, so the components travel with the schema.
  const nlohmann::json root{
      {"allOf", nlohmann::json::array({schema})},
      {"components", document_.value("components", nlohmann::json::object())}};
  valijson::Schema parsed;
  valijson::SchemaParser().populateSchema(NlohmannJsonAdapter(root), parsed);
  valijson::ValidationResults results;
  thread_local valijson::Validator validator;
  if (validator.validate(parsed, NlohmannJsonAdapter(value), &results)) return "";

  valijson::ValidationResults::Error error;
  results.popError(error);
  std::string place;
  for (const std::string& step : error.context) {
    place += step;
  }
  return place + ": " + error.description;
}

}  // namespace edgelink::test
