#include "create-service/api/yourls/output.hpp"

#include <algorithm>
#include <string>

#include "common/text.hpp"
#include "create-service/api/yourls/yourls.hpp"
#include "create-service/base/json.hpp"

namespace edgelink::yourls {
namespace {

// XML has no way to write most control characters, or these two others, even escaped.
std::string xml_text(std::string text) {
  std::erase_if(text, [](unsigned char c) { return c < ' ' && c != '\t' && c != '\n'; });
  for (const std::string_view banned : {"\uFFFE", "\uFFFF"}) {
    for (std::size_t at = 0; (at = text.find(banned, at)) != std::string::npos;) {
      text.replace(at, banned.size(), "\uFFFD");
    }
  }
  return html_escaped(text);
}

void append_element(std::string& xml, const std::string& name, const Json& value) {
  xml.append("<").append(name).append(">");
  if (value.is_object()) {
    for (const auto& [key, member] : value.items()) {
      append_element(xml, key, member);
    }
  } else {
    xml += value.is_string() ? xml_text(value.get<std::string>()) : value.dump();
  }
  xml.append("</").append(name).append(">");
}

// A signature with a timestamp is a hash of the key, and we do not store what would check it.
std::string_view signature(const Request& request) {
  return request.query("timestamp") ? "" : request.query("signature").value_or("");
}

std::string_view failure_code(const Problem& problem) {
  if (problem.status == 429) return "error:flood";
  if (problem.status >= 500) return "error:db";
  if (problem.field == "alias") return "error:keyword";
  if (problem.field != "url") return "error:refused";
  const bool is_loop = std::string_view(problem.what()).find("this shortener") != std::string::npos;
  return is_loop ? "error:noloop" : "error:nourl";
}

Response refusal(const Request& request, const Problem& problem) {
  const Format format = format_of(request);
  std::string message = problem.what();
  if (problem.status == 401) {
    message = "Please log in";
    if (request.query("timestamp"))
      message = "edgelink does not support timestamp: send signature alone";
    if (request.query("username"))
      message = "edgelink does not support username and password: send signature";
    return output(format, 403, {{"message", message}, {"errorCode", "403"}, {"callback", ""}},
                  message);
  }
  if (request.query("action") != "shorturl") {
    return output(format, problem.status,
                  {{"errorCode", std::to_string(problem.status)}, {"message", message}}, message);
  }
  if (problem.field == "alias") message.replace(0, problem.field.size(), "keyword");
  const int status = problem.status == 409 ? 400 : problem.status;
  // A plain client takes any text for its short URL, so YOURLS sends it none.
  return output(format, status, failure_fields(status, failure_code(problem), message), "");
}

}  // namespace

Format format_of(const Request& request) {
  const std::string_view name = request.query("format").value_or("xml");
  if (name == "xml") return Format::kXml;
  return name == "json" || name == "jsonp" ? Format::kJson : Format::kSimple;
}

Response output(Format format, int status, const Json& fields, std::string_view simple) {
  if (format == Format::kJson) return json_response(fields, status);
  if (format == Format::kSimple) return {status, "text/plain; charset=utf-8", std::string(simple)};
  std::string xml = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n";
  append_element(xml, "root", fields);
  return {status, "application/xml; charset=utf-8", xml + '\n'};
}

Json failure_fields(int status, std::string_view code, std::string_view message) {
  return {{"status", "fail"},
          {"code", code},
          {"message", message},
          {"errorCode", std::to_string(status)},
          {"statusCode", std::to_string(status)}};
}

constexpr Dialect kDialect{
    .path_prefix = "/yourls-api.php", .key_of = signature, .refusal = refusal, .takes_forms = true};

}  // namespace edgelink::yourls
