#include "create-service/api/idempotency_header.hpp"

#include <algorithm>
#include <map>

#include "common/text.hpp"
#include "create-service/base/crypto.hpp"
#include "create-service/base/json.hpp"

namespace edgelink {
namespace {

constexpr std::string_view kKeyHeader = "Idempotency-Key";

// The header is a structured-field string (RFC 8941), but many clients leave out the quotes.
std::string unquoted_key(std::string_view text) {
  if (!text.starts_with('"')) return std::string(text);
  std::string key;
  for (std::size_t i = 1; i < text.size(); ++i) {
    if (text[i] == '"') {
      if (i + 1 == text.size()) return key;
      break;
    }
    if (text[i] == '\\') {
      ++i;
      if (i == text.size() || (text[i] != '"' && text[i] != '\\')) break;
    }
    key += text[i];
  }
  throw bad_field(kKeyHeader, "starts with a quote but is not one quoted string");
}

void append_canonical(const Json& value, std::string& out) {
  if (value.is_object()) {
    std::map<std::string_view, const Json*> sorted;
    for (const auto& [name, member] : value.get_ref<const Json::object_t&>()) {
      sorted.emplace(name, &member);
    }
    out += '{';
    for (const auto& [name, member] : sorted) {
      out.append(std::to_string(name.size())).append(1, ':').append(name);
      append_canonical(*member, out);
    }
    out += '}';
  } else if (value.is_array()) {
    out += '[';
    for (const Json& item : value) {
      append_canonical(item, out);
    }
    out += ']';
  } else {
    out.append(json_text(value)).append(1, ',');
  }
}

}  // namespace

std::optional<IdempotencyKey> read_idempotency_key(const Request& request, const Json& body) {
  const auto header = request.header("idempotency-key");
  if (!header) return std::nullopt;
  std::string key = unquoted_key(trimmed(*header));
  if (key.empty() || key.size() > kMaxIdempotencyKeyBytes ||
      std::any_of(key.begin(), key.end(), [](char c) { return c < ' ' || c > '~'; })) {
    throw bad_field(kKeyHeader, "must be 1 to 255 printable ASCII characters");
  }
  std::string canonical;
  append_canonical(body, canonical);
  return IdempotencyKey{request.caller.owner, std::move(key), to_hex(sha256(canonical))};
}

}  // namespace edgelink
