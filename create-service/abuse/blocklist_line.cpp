#include "create-service/abuse/blocklist_line.hpp"

#include <algorithm>
#include <array>

#include "common/text.hpp"
#include "create-service/base/files/cells.hpp"
#include "create-service/base/files/csv_reader.hpp"
#include "create-service/base/urls/url_host.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kUrlhausColumn = 2;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// What hosts files say about the machine itself.
constexpr std::array<std::string_view, 3> kOwnMachineNames = {"localhost.localdomain", "0.0.0.0",
                                                              "127.0.0.1"};

// The delimiter that follows the line's first field, or 0 if the line is not a row.
char row_delimiter(std::string_view line) {
  const std::size_t end = line.find_first_of(",;\t/#");
  if (end != line.npos && line[end] != '/' && line[end] != '#') return line[end];
  return line.starts_with('"') ? ',' : '\0';
}

bool is_comment(std::string_view line) {
  return line.starts_with('#') || line.starts_with('!') || line.starts_with("\"#");
}

bool is_listable_name(std::string_view host) {
  return host.starts_with('[') || std::all_of(host.begin(), host.end(), [](char c) {
           return is_ascii_letter(c) || is_ascii_digit(c) || c == '.' || c == '-' || c == '_';
         });
}

bool is_row_id(std::string_view field) {
  return parse_number<long>(trimmed(field, " \"")).has_value();
}

bool is_address(std::string_view word) {
  std::string host;
  return word.find_first_of(".:") != word.npos &&
         normalise_host_name(word.substr(0, word.find('%')), host) == nullptr && is_ip_host(host);
}

bool has_scheme(std::string_view text) {
  return text.find("://") != text.npos;
}

}  // namespace

const char* BlocklistLineReader::read(std::string_view line) {
  if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  if (trimmed(line, " \t,;\"").empty() || read_header(line) || is_comment(trimmed(line))) {
    return nullptr;
  }
  if (header_ && line.find(header_->delimiter) != line.npos)
    return read_row(line, header_->delimiter);
  const char delimiter = row_delimiter(line);
  // Hosts files have tabs too, but do not start with an id.
  const bool is_row =
      delimiter == '\t' ? is_row_id(line.substr(0, line.find('\t'))) : delimiter != '\0';
  return is_row ? read_row(line, delimiter) : read_words(trimmed_cell(line));
}

// URLhaus puts its header in a comment.
bool BlocklistLineReader::read_header(std::string_view line) {
  if (has_entries_ || has_scheme(line)) return false;
  std::string names = ascii_lower(line);
  std::erase(names, '#');
  const char delimiter = row_delimiter(names);
  const Cells fields = split_csv_line(names, delimiter != '\0' ? delimiter : ',');
  for (const std::string_view name : {"url", "domain", "host", "hostname"}) {
    const auto found = std::find_if(fields.begin(), fields.end(), [&](const std::string& field) {
      return trimmed(field) == name;
    });
    if (found == fields.end()) continue;
    if (fields.size() > 1) header_ = {delimiter, static_cast<std::size_t>(found - fields.begin())};
    return true;
  }
  return false;
}

const char* BlocklistLineReader::read_row(std::string_view line, char delimiter) {
  const Cells fields = split_csv_line(line, delimiter);
  const bool is_urlhaus = fields.size() > kUrlhausColumn && is_row_id(fields[0]);
  const std::size_t column = header_ ? header_->column : is_urlhaus ? kUrlhausColumn : 0;
  if (column >= fields.size()) return "has too few fields";
  if (!header_ && !is_urlhaus && std::any_of(fields.begin() + 1, fields.end(), [](const auto& f) {
        return !trimmed(f).empty();
      })) {
    return "has several fields, and no header names one of them url or domain";
  }
  return read_words(trimmed_cell(fields[column]));
}

const char* BlocklistLineReader::read_words(std::string_view line) {
  if (has_scheme(line.substr(0, line.find_first_of(" \t#")))) {
    return read_item(line.substr(0, std::min(line.find(" #"), line.find('\t'))));
  }
  line = trimmed(line.substr(0, line.find('#')));
  const std::string_view first = take_word(line);
  if (line.empty()) return read_item(first);
  if (!is_address(first)) {
    return "has several words, but does not start with an address as a hosts file does";
  }
  const char* fault = nullptr;
  while (!line.empty()) {
    const std::string_view name = take_word(line);
    const bool own_machine = name.find('.') == name.npos ||
                             std::count(kOwnMachineNames.begin(), kOwnMachineNames.end(), name) > 0;
    if (const char* found = own_machine ? nullptr : read_item(name)) fault = found;
  }
  return fault;
}

const char* BlocklistLineReader::read_item(std::string_view item) {
  if (has_scheme(item)) {
    if (const char* fault = normalise_target(item, normalised_)) return fault;
    const TargetParts parts = split_target(normalised_);
    if (parts.host.empty()) return "has no host";
    on_entry_({parts.host, parts.path_and_query});
  } else {
    if (item.starts_with("||") && item.ends_with('^')) item = item.substr(2, item.size() - 3);
    if (item.starts_with("*.")) item.remove_prefix(1);
    // A stray word or number must not block a top-level domain or an address.
    if (item.find_first_of(".:") == item.npos) return "is not a domain name";
    if (item.starts_with('.')) item.remove_prefix(1);
    if (const char* fault = normalise_host_name(item, normalised_)) return fault;
    if (!is_listable_name(normalised_)) return "is not a domain name";
    on_entry_({normalised_});
  }
  has_entries_ = true;
  return nullptr;
}

}  // namespace edgelink
