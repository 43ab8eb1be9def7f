#include "create-service/abuse/blocklist_file.hpp"

#include <algorithm>
#include <boost/tokenizer.hpp>
#include <optional>
#include <vector>

#include "common/text.hpp"
#include "create-service/base/files/decoder.hpp"
#include "create-service/base/urls/url_host.hpp"
#include "create-service/base/words.hpp"

namespace edgelink {
namespace {

constexpr std::uint64_t kMaxBlocklistEntries = 20'000'000;
constexpr std::size_t kUrlhausColumn = 2;
constexpr const char* kNotADomain = "is not a domain name";
constexpr const char* kOtherAdBlockRule =
    "is an ad blocker's rule that does not simply block a site or a page";

// The delimiter that follows the line's first field, or 0 if the line is not a row.
char row_delimiter(std::string_view line) {
  const std::size_t end = line.find_first_of(",;\t/#");
  if (end != line.npos && line[end] != '/' && line[end] != '#') return line[end];
  return line.starts_with('"') ? ',' : '\0';
}

std::vector<std::string> row_fields(const std::string& line, char delimiter) {
  std::vector<std::string> fields;
  const boost::escaped_list_separator<char> separator("", {delimiter}, "\"");
  for (const std::string& field : boost::tokenizer(line, separator)) {
    fields.emplace_back(trimmed(field));
  }
  return fields;
}

bool is_row_id(std::string_view field) {
  return parse_number<long>(trimmed(field, " \"")).has_value();
}

// A hosts file blocks a name by giving it an address that leads nowhere. With any other address it
// says where the name really is.
bool leads_nowhere(std::string_view address) {
  return address.starts_with("127.") || is_one_of(address, "0.0.0.0 0 :: ::0 ::1");
}

bool has_scheme(std::string_view text) {
  return text.find("://") != text.npos;
}

// Of what follows a rule's '$'. Any other option narrows the rule: to scripts, say, or to requests
// from certain pages.
bool blocks_every_visit(std::string_view options) {
  if (options == "popup") return false;
  while (!options.empty()) {
    if (!is_one_of(take_until(options, ','), "all doc document popup important")) return false;
  }
  return true;
}

class BlocklistReader {
 public:
  explicit BlocklistReader(const OnBlocklistEntry& on_entry) : on_entry_(on_entry) {}

  std::uint64_t entries() const { return entries_; }

  // Returns why the line cannot be used, or nullptr.
  const char* read(std::string_view line) {
    if (line.starts_with("\xEF\xBB\xBF")) line.remove_prefix(3);  // where files were joined
    const std::string_view text = trimmed(line, " \t,;\"");
    if (text.empty() || read_header(line) || text.find_first_of("#!") == 0) return nullptr;
    if (text.starts_with("[Adblock") || text.starts_with("[AdBlock")) return nullptr;
    if (text.find_first_of("|@$") == 0) return read_ad_block_rule(text);
    // "site.example##.banner" hides a part of a page. A comment has a space before its '#'.
    const std::size_t mark = text.find_first_of("# \t/");
    if (mark != text.npos && text[mark] == '#') return kOtherAdBlockRule;
    if (header_ && line.find(header_->delimiter) != line.npos) {
      return read_row(line, header_->delimiter);
    }
    const char delimiter = row_delimiter(line);
    // Hosts files have tabs too, but do not start with an id.
    const bool is_row =
        delimiter == '\t' ? is_row_id(line.substr(0, line.find('\t'))) : delimiter != '\0';
    return is_row ? read_row(line, delimiter) : read_words(trimmed(line));
  }

 private:
  struct Header {
    char delimiter;
    std::size_t column;  // of the entries
  };

  // URLhaus puts its header in a comment.
  bool read_header(std::string_view line) {
    if (entries_ > 0 || has_scheme(line)) return false;
    std::string names = ascii_lower(line);
    std::erase(names, '#');
    const char delimiter = row_delimiter(names);
    const std::vector<std::string> fields = row_fields(names, delimiter != '\0' ? delimiter : ',');
    for (const std::string_view name : {"url", "domain", "host", "hostname"}) {
      const auto found = std::ranges::find(fields, name);
      if (found == fields.end()) continue;
      if (fields.size() > 1)
        header_ = {delimiter, static_cast<std::size_t>(found - fields.begin())};
      return true;
    }
    return false;
  }

  const char* read_row(std::string_view line, char delimiter) {
    const std::vector<std::string> fields = row_fields(std::string(line), delimiter);
    const bool is_urlhaus = fields.size() > kUrlhausColumn && is_row_id(fields[0]);
    const std::size_t column = header_ ? header_->column : is_urlhaus ? kUrlhausColumn : 0;
    if (column >= fields.size()) return "has too few fields";
    if (!header_ && !is_urlhaus &&
        !std::all_of(fields.begin() + 1, fields.end(), std::ranges::empty)) {
      return "has several fields, and no header names one of them url or domain";
    }
    return read_words(fields[column]);
  }

  const char* read_words(std::string_view line) {
    line = trimmed(line.substr(0, std::min(line.find(" #"), line.find("\t#"))));
    if (has_scheme(line.substr(0, line.find_first_of(" \t")))) {
      return read_url(take_until(line, '\t'), {});
    }
    const std::string_view first = take_word(line);
    if (line.empty()) return read_domain(first);
    const char* fault = nullptr;
    for (line = take_until(line, '#'); !line.empty();) {
      const std::string_view name = take_word(line);
      const bool is_own_machine =
          name.find('.') == name.npos || is_one_of(name, "localhost.localdomain 0.0.0.0 127.0.0.1");
      if (is_own_machine && first.find_first_of(".:") != first.npos) continue;
      if (!leads_nowhere(first)) {
        return "has several words, but does not start with 0.0.0.0 or 127.0.0.1 as a hosts file "
               "does";
      }
      if (const char* found = read_domain(name)) fault = found;
    }
    return fault;
  }

  // "||bad.example^$all" or "||files.example/a.exe^", with "@@" before an exception.
  const char* read_ad_block_rule(std::string_view rule) {
    const bool is_exception = rule.starts_with("@@");
    if (is_exception) rule.remove_prefix(2);
    std::string_view address = take_until(rule, '$');
    if (!address.starts_with("||") || !blocks_every_visit(rule)) return kOtherAdBlockRule;
    address = address.substr(2);
    const bool is_exact = address.ends_with('|');
    if (is_exact || address.ends_with('^')) address.remove_suffix(1);
    const std::string_view host = address.substr(0, address.find_first_of("/?"));
    // "||shop." is the start of any name, and "||shop.example/|" is only a home page.
    if (address.find_first_of("*^|#") != address.npos || host.find('.') == host.npos ||
        host.starts_with('.') || host.ends_with('.') ||
        (is_exact && (address == host || address.ends_with('/')))) {
      return kOtherAdBlockRule;
    }
    // Ad blockers ignore case, so their lists are often written in lower case.
    return read_url("http://" + std::string(address),
                    {.ignores_case = true, .is_exception = is_exception});
  }

  const char* read_url(std::string_view url, BlocklistEntry entry) {
    if (const char* fault = normalise_target(url, normalised_)) return fault;
    const TargetParts parts = split_target(normalised_);
    if (parts.host.empty()) return "has no host";
    entry.host = parts.host;
    entry.path_and_query = parts.path_and_query;
    entry.port = parts.default_port ? 0 : parts.port;
    entry.fragment = parts.fragment;
    if (entry.path_and_query == "/" || entry.port != 0) entry.ignores_case = false;
    return add(entry);
  }

  const char* read_domain(std::string_view name) {
    if (name.starts_with("*.")) name.remove_prefix(1);
    // A stray word or number must not block a top-level domain or an address.
    const bool is_suffix = name.starts_with('.') && !name.ends_with('.');
    if (!is_suffix && trimmed(name, ".").find_first_of(".:") == name.npos) return kNotADomain;
    if (name.starts_with('.')) name.remove_prefix(1);
    if (const char* fault = normalise_host_name(name, normalised_)) return fault;
    const bool is_name = std::ranges::all_of(normalised_, [](char c) {
      return is_ascii_letter(c) || is_ascii_digit(c) || c == '.' || c == '-' || c == '_';
    });
    return is_name || is_ip_host(normalised_) ? add({normalised_}) : kNotADomain;
  }

  const char* add(const BlocklistEntry& entry) {
    if (++entries_ > kMaxBlocklistEntries) {
      throw InputError("the file has more than 20,000,000 entries");
    }
    on_entry_(entry);
    return nullptr;
  }

  const OnBlocklistEntry& on_entry_;
  std::optional<Header> header_;
  std::uint64_t entries_ = 0;
  std::string normalised_;
};

}  // namespace

const char* read_blocklist_line(std::string_view line, const OnBlocklistEntry& on_entry) {
  return BlocklistReader(on_entry).read(line);
}

SkippedLines read_blocklist(ByteSource& file, const OnBlocklistEntry& on_entry) {
  BlocklistReader reader(on_entry);
  Decoder text(file, {});
  LineReader lines(text);
  SkippedLines skipped;
  while (const auto line = lines.next()) {
    const char* fault = line->too_long ? "is longer than 64 KiB" : reader.read(line->text);
    if (fault == nullptr) continue;
    const bool is_first_mistake = fault != kOtherAdBlockRule && skipped.mistakes++ == 0;
    if (skipped.count++ == 0 || is_first_mistake) {
      skipped.first = "line " + std::to_string(line->number) + " " + fault;
    }
  }
  // Such as an error page that a download saved in the list's place.
  if (skipped.mistakes > reader.entries() + skipped.count - skipped.mistakes) {
    throw InputError("the file is not a blocklist: most lines are unusable (" + skipped.first +
                     ")");
  }
  return skipped;
}

}  // namespace edgelink
