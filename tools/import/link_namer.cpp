#include "tools/import/link_namer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/url/parse.hpp>
#include <utility>

#include "common/text.hpp"
#include "create-service/base/files/input_stream.hpp"
#include "create-service/base/urls/target_url.hpp"
#include "tools/import/text/cells.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kMaxCustomLinks = 20;

struct ShortLink {
  std::string host;
  std::string path;  // as written, with its escapes
};

// "https://s.example/x", "s.example/x", "/x" or "x".
ShortLink split_short_link(std::string_view text) {
  const std::string first(text.substr(0, text.find('/')));
  if (first.find(':') == first.npos && first != "localhost" && !starts_with_host(first + '/')) {
    return {{}, std::string(text)};
  }
  // Boost.URL takes only ASCII and well-formed escapes, so it is given everything escaped.
  const std::string escaped = (looks_like_url(text) ? "" : "//") + percent_encoded(text, ":/");
  const auto url = boost::urls::parse_uri_reference(escaped);
  return url ? ShortLink{url->host(), url->path()} : ShortLink{{}, std::string(text)};
}

// Edges decode the path and ignore a final slash.
std::string code_in(std::string_view path) {
  if (path.starts_with('/')) path.remove_prefix(1);
  if (path.ends_with('/')) path.remove_suffix(1);
  return percent_decoded(path);
}

bool means_default_domain(std::string_view name) {
  return means_nothing(name) || ascii_lower(name) == "default";
}

}  // namespace

LinkNamer::LinkNamer(const Domains& domains, const std::vector<std::string>& rules,
                     Warnings& warnings)
    : domains_(domains), warnings_(warnings) {
  for (const std::string& rule : rules) {
    const std::size_t equals = rule.find('=');
    const std::string target = rule.substr(equals + 1);
    const std::string& key = domains.configured_key_of(means_default_domain(target) ? "" : target);
    if (equals == std::string::npos) {
      for_all_ = key;
    } else {
      const std::string old = ascii_lower(rule.substr(0, equals));
      renamed_[means_default_domain(old) ? "" : old] = key;
      if (key.empty() && !means_default_domain(old)) other_default_host_ = old;
    }
  }
}

std::vector<LinkName> LinkNamer::names_in(const SourceRow& row) {
  std::vector<LinkName> names;
  const std::vector<std::string> customs = parse_list(row[Field::kCustomLinks], ",; \n");
  const bool has_own_name =
      !trimmed_cell(row[Field::kCode]).empty() || !trimmed_cell(row[Field::kShortLink]).empty();
  if (has_own_name || customs.empty()) names.push_back(own_name(row));
  if (customs.size() > kMaxCustomLinks) return {{.fault = "the row has more than 20 custom links"}};
  for (const std::string& custom : customs) {
    if (means_nothing(custom) && !names.empty()) continue;
    const ShortLink link = split_short_link(unguarded_cell(custom));
    const std::string host = link.host.empty()
                                 ? split_short_link(unguarded_cell(row[Field::kShortLink])).host
                                 : link.host;
    LinkName other = name(host, Origin::kShortLink, link.path, true);
    if (std::ranges::count(names, other) == 0) names.push_back(std::move(other));
  }
  return names;
}

LinkName LinkNamer::domain_of(const SourceRow& row) {
  return place(unguarded_cell(row[Field::kDomain]),
               row.is_domain ? Origin::kColumn : Origin::kOwnExport);
}

LinkName LinkNamer::own_name(const SourceRow& row) {
  const std::string_view domain = unguarded_cell(row[Field::kDomain]);
  if (row.is_own_export()) {
    LinkName exact = domain_of(row);
    exact.code = row[Field::kCode];
    return exact;
  }
  std::string_view code = unguarded_cell(row[Field::kCode]);
  ShortLink link = split_short_link(unguarded_cell(row[Field::kShortLink]));
  if (looks_like_url(code)) link = split_short_link(std::exchange(code, {}));
  const bool has_link = !link.host.empty() || !link.path.empty();
  const bool is_path = code.empty() || (has_link && code_in(code) == code_in(link.path));
  if (has_link && !is_path && !code_in(link.path).ends_with('/' + code_in(code))) {
    // A spreadsheet turns 007 into 7.
    return {.fault = fmt::format("the code {} disagrees with the short link {}", quoted_cell(code),
                                 quoted_cell(row[Field::kShortLink]))};
  }
  if (is_path) code = link.path;
  if (!has_link && starts_with_host(code)) {
    warnings_.say({"host in code"},
                  "the code {} on line {} seems to start with a host, which is kept as "
                  "part of it. If that is wrong, pass --column short_url=NAME",
                  quoted_cell(code), row.line);
  }
  const bool by_column = !means_nothing(domain);
  return name(by_column ? domain : link.host, by_column ? Origin::kColumn : Origin::kShortLink,
              code, is_path || code.starts_with('/'));
}

LinkName LinkNamer::name(std::string_view host, Origin origin, std::string_view code,
                         bool is_path) {
  LinkName named = place(host, origin);
  named.code = code_in(code);
  if (const Domain* domain = is_path ? domains_.find(named.domain) : nullptr) {
    // Under the base URL https://s.example/r, the path /r/x is the code x.
    const std::string prefix = code_in(split_short_link(domain->base_url).path) + '/';
    if (named.code.starts_with(prefix) && prefix != "/") named.code.erase(0, prefix.size());
  }
  return named;
}

LinkName LinkNamer::place(std::string_view host, Origin origin) {
  if (origin != Origin::kOwnExport && means_default_domain(host)) host = {};
  if (const auto renamed = renamed_.find(ascii_lower(host)); renamed != renamed_.end()) {
    return {.domain = renamed->second};
  }
  if (for_all_ || host.empty()) return {.domain = for_all_.value_or("")};
  std::string key;
  const bool is_host =
      normalise_host_name(host, key) == nullptr && !key.empty() && key.size() <= kMaxDomainBytes;
  if (!is_host) return {.fault = "the domain " + quoted_cell(host) + " is not a host name"};
  key = domains_.key_of(key);
  if (domains_.find(key) != nullptr) return {.domain = key};
  if (origin == Origin::kColumn) {
    return {.fault =
                fmt::format("the domain {} is not configured: add it with `edgelink domains add`, "
                            "or pass --domain {}=NEW",
                            quoted_cell(host), host)};
  }
  if (origin == Origin::kOwnExport) return {.domain = key};
  // Codes are never freed, so two hosts' codes must not be mixed by accident.
  if (other_default_host_.empty()) other_default_host_ = key;
  if (other_default_host_ != key) {
    throw InputError(fmt::format(
        "the file has short links on both {0} and {1}, which would share the default domain. Add "
        "them with `edgelink domains add`, or pass --domain {0}=NEW and --domain {1}=NEW; "
        "--domain default puts every link on the default domain",
        other_default_host_, key));
  }
  warnings_.say({"domain", key},
                "{0} is not one of the short domains, so its links go to the default "
                "domain. To choose, pass --domain {0}=NEW",
                key);
  return {};
}

}  // namespace edgelink
