#include "create-service/base/json.hpp"

#include <cstddef>
#include <utility>
#include <vector>

#include "create-service/base/problem.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kMaxJsonDepth = 32;
constexpr std::size_t kMaxJsonMembers = 1000;
constexpr std::size_t kMaxJsonValues = 100'000;
constexpr std::size_t kMaxQuotedBytes = 100;

// Builds the document from the parser's events, refusing it as soon as it passes a limit.
class StrictBuilder {
 public:
  explicit StrictBuilder(Json& root) : next_(&root) {}

  bool null() { return add(nullptr); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(Json::number_integer_t value) { return add(value); }
  bool number_unsigned(Json::number_unsigned_t value) { return add(value); }
  bool number_float(double value, const std::string& /*text*/) { return add(value); }
  static bool binary(Json::binary_t& /*value*/) { return false; }
  bool start_object(std::size_t /*size*/) { return open(Json::object()); }
  bool start_array(std::size_t /*size*/) { return open(Json::array()); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }

  bool string(std::string& text) {
    if (text.find('\0') != std::string::npos) {
      throw bad_field(field_.empty() ? "body" : field_, "contains a NUL character");
    }
    return add(std::move(text));
  }

  bool key(std::string& name) {
    Json& object = *open_.back();
    if (name.find('\0') != std::string::npos) throw bad_field("body", "contains a NUL character");
    field_ = name.substr(0, kMaxQuotedBytes);
    if (object.contains(name)) throw bad_field(field_, "is given twice");
    if (object.size() == kMaxJsonMembers) {
      throw bad_field("body", "has an object with more than 1000 members");
    }
    next_ = &object[name];
    return true;
  }

  // The library's own message would quote the input, however long.
  static bool parse_error(std::size_t position, const std::string& /*token*/,
                          const Json::exception& /*error*/) {
    throw bad_field("body", "is not valid JSON: the fault is at byte " + std::to_string(position));
  }

 private:
  bool add(Json value) {
    if (++values_ > kMaxJsonValues) throw bad_field("body", "has more than 100000 values");
    if (!open_.empty() && open_.back()->is_array()) next_ = &open_.back()->emplace_back();
    *next_ = std::move(value);
    return true;
  }

  bool open(Json container) {
    if (open_.size() == kMaxJsonDepth) throw bad_field("body", "is nested more than 32 deep");
    add(std::move(container));
    open_.push_back(next_);
    return true;
  }

  bool close() {
    open_.pop_back();
    return true;
  }

  Json* next_;
  std::vector<Json*> open_;
  std::string field_;
  std::size_t values_ = 0;
};

}  // namespace

std::string json_text(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

Json parse_json(std::string_view text) {
  if (text.empty()) throw bad_field("body", "is empty: send a JSON object");
  // The parser would take a NUL for the end of the text.
  if (text.find('\0') != std::string_view::npos) {
    throw bad_field("body", "contains a NUL character");
  }
  Json root;
  StrictBuilder builder(root);
  Json::sax_parse(text, &builder);
  return root;
}

Json json_or_null(const std::optional<Time>& time) {
  return time ? Json(format_rfc3339(*time)) : Json();
}

}  // namespace edgelink
