#include <span>
#include <string>

#include "common/code.hpp"
#include "common/forwarded_query.hpp"
#include "common/link_record.hpp"
#include "common/text.hpp"
#include "common/utf8.hpp"
#include "tests/fuzz/fuzz.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace edgelink;
  using test::require;
  const std::string_view path = test::as_text(data, size);
  require(percent_decoded(percent_encoded(path, "/")) == path, "escaping can be undone");
  const PathCodes all = codes_in_path(path);
  for (const RequestedCode& each : std::span(all.codes).first(all.size)) {
    require(path.starts_with(each.code) && is_code(each.code), "only codes are looked up");
    require(!each.must_forward || path[each.code.size()] == '/', "a prefix is of whole segments");
  }
  if (const auto location = with_path("https://example.com/a/?q", "/" + std::string(path))) {
    require(is_safe_target(*location) && location->starts_with("https://example.com/a/") &&
                location->find_first_of("?#\\") == location->size() - 2 &&
                percent_decoded(*location).find("/../") == location->npos,
            "a forwarded path stays beneath the target's");
  }
  const auto found = code_in_path(path);
  require(!is_code(path) || (found && found->code == path && !found->preview),
          "every code can be visited");
  if (!found) return 0;
  const std::string code(found->code);
  require(path.starts_with(code) && (path.size() == code.size() || !is_code(path)),
          "only an ending is trimmed");
  if (const auto shorter = shorter_code(code)) {
    require(code.starts_with(shorter->code) && is_code(shorter->code),
            "a second try is for a shorter code");
  }
  require(code.size() <= kMaxCodeBytes && is_utf8(code) &&
              code.find_first_of(std::string_view("\0\r\n\"<>%?# \\", 11)) == code.npos &&
              ("/" + code + "/").find("/../") == code.npos,
          "a code is safe in a path, a header and a log");
  for (const std::string& variant :
       {code, code + "/", code + ").", code + "+", code + "&a=b", code + "?a"}) {
    const auto again = code_in_path(variant);
    require(again && again->code == code && again->preview == variant.ends_with('+'),
            "every pasted form leads to the same code");
  }
  return 0;
}
