#include "create-service/import-export/formats/columns.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/text.hpp"
#include "create-service/import-export/text/cells.hpp"

namespace edgelink {
namespace {

struct FieldNames {
  std::string_view name;
  std::string_view usual;  // column keys
  std::string_view vague;  // keys that count only if no column has a usual one
};

// In the order of Field.
constexpr std::array<FieldNames, kFieldCount> kFieldNames{{
    {"code", "code shortcode keyword slug alias slashtag backhalf",
     "address key path oldpath shortid hash"},
    {"short_url", "shorturl shortlink bitlink shortenedurl shortenedlink sourceurl", ""},
    {"custom_link", "customlink customlinks custombitlink custombitlinks", ""},
    {"url", "longurl longlink destination destinationurl target targeturl originalurl",
     "url to redirectto newurl long"},
    {"domain", "domain domainid shortdomain", ""},
    {"owner", "owner", ""},
    {"created_at", "createdat datecreated created createdon creationdate createddate createdtime",
     "timestamp date"},
    {"expires_at",
     "expiresat expires expiry expiration expirydate expirationdate expireson expireat expirein "
     "expiredat validuntil metavaliduntil",
     ""},
    {"title", "title", "description name"},
    {"tags", "tags tag labels", ""},
    {"clicks",
     "clicks visits hits engagements visitcount visitscount clickcount totalclicks "
     "visitssummarytotal",
     ""},
    {"status", "status statuscode redirecttype", "state"},
    {"cdn_ttl", "cdnttl", ""},
    {"forward_query", "forwardquery preservequery preservequerystring", ""},
    {"disabled_at", "disabledat deletedat", ""},
    {"disabled_by", "disabledby", ""},
    {"disabled_reason", "disabledreason", ""},
    {"disabled", "disabled isdisabled deleted isdeleted", ""},
    {"enabled", "enabled isenabled active isactive", ""},
    {"starts_at", "validsince metavalidsince validfrom startsat", ""},
    {"edgelink_export", "edgelinkexport", ""},
}};

// Columns that, when set, hold something that an edgelink link cannot do.
constexpr const char* kProtected =
    "the link is protected by a password or is private; imported, it would be public";
constexpr std::array<std::pair<std::string_view, const char*>, 6> kRuleColumns{{
    {"password pass pw pwd pin secret secretkey protected private isprivate", kProtected},
    {"banned isbanned bannedat blocked isblocked blockedat", "the link was banned"},
    {"maxvisits metamaxvisits maxclicks clicklimit",
     "the link has a limit on visits, which cannot be kept"},
    {"hasredirectrules ios android geo",
     "the link has redirect rules by device or country, which cannot be kept"},
    {"rewrite cloaking cloaked", "the link is a rewrite, not a redirect"},
    {"includesubdomains subpathmatching",
     "the source is a pattern (subdomains or subpaths), not one link"},
}};

// Parts of names, so that "Password (optional)" and "Gültig bis (UTC)" are noticed too.
constexpr std::string_view kPasswordWords =
    "passw passcode passphrase accesscode kennwort motdepasse contraseña contrasena wachtwoord "
    "senha hasło пароль Пароль 密码 密碼 パスワード";
constexpr std::string_view kExpiryWords =
    "expir validuntil validto ablauf gültigbis caduc vencim scadenza verval";

bool mentions(std::string_view key, std::string_view words) {
  while (!words.empty()) {
    if (key.find(take_until(words, ' ')) != key.npos) return true;
  }
  return false;
}

std::string_view rule_key(std::string_view key) {
  return mentions(key, kPasswordWords) ? "password" : key;
}

// Narrower than a flag that is off: "none", "never" and "off" may be the password.
bool means_unprotected(std::string_view cell) {
  const std::string word = ascii_lower(unguarded_cell(cell));
  return word.empty() || is_one_of(word, "null \\n (null) - false f no n 0 0.0");
}

const FieldNames& names_of(Field field) {
  return kFieldNames[static_cast<std::size_t>(field)];
}

}  // namespace

std::string_view field_name(Field field) {
  return names_of(field).name;
}

std::optional<Field> field_named(std::string_view name) {
  for (std::size_t i = 0; i < kFieldCount; ++i) {
    if (kFieldNames[i].name == name) return static_cast<Field>(i);
  }
  return std::nullopt;
}

std::string column_key(std::string_view name) {
  std::string key;
  for (const char c : tidy_text(name)) {
    if (is_ascii_letter(c) || is_ascii_digit(c) || !is_ascii({&c, 1})) key += ascii_lower(c);
  }
  return key;
}

Columns::Columns(Cells names, const ColumnChoices& choices)
    : names_(std::move(names)), uses_(names_.size(), Use::kNone) {
  for (const std::string& name : names_) {
    keys_.push_back(column_key(name));
  }
  const auto required = [&](const std::string& name) {
    const std::optional<std::size_t> column = find_column(name);
    if (!column) doubt_ = "there is no column " + quoted_cell(name);
    return column;
  };
  for (const std::string& name : choices.ignored) {
    if (const auto column = required(name)) uses_[*column] = Use::kIgnored;
  }
  for (const auto& [field, name] : choices.chosen) {
    if (const auto column = required(name)) assign(field, *column);
  }
  for (const auto keys : {&FieldNames::usual, &FieldNames::vague}) {
    for (std::size_t i = 0; i < kFieldCount; ++i) {
      assign_by_name(static_cast<Field>(i), kFieldNames[i].*keys);
    }
  }
  // "link" and "url" name either end of a link, so they take the one that is left.
  assign_by_name(has(Field::kUrl) ? Field::kShortLink : Field::kUrl, "link");
  if (!has(Field::kCode)) assign_by_name(Field::kShortLink, "url source from short oldurl");
  for (std::size_t column = 0; column < keys_.size(); ++column) {
    for (const auto& [keys, reason] : kRuleColumns) {
      if (uses_[column] != Use::kNone || !is_one_of(rule_key(keys_[column]), keys)) continue;
      rules_.emplace_back(column, reason);
      uses_[column] = Use::kNeeded;
    }
  }
  doubt_unread_expiry();
}

// Left out, it would bring expired links back to life.
void Columns::doubt_unread_expiry() {
  if (has(Field::kExpiresAt) || !doubt_.empty()) return;
  for (std::size_t column = 0; column < keys_.size(); ++column) {
    if (uses_[column] != Use::kNone || !mentions(keys_[column], kExpiryWords)) continue;
    doubt_ = fmt::format(
        "column {0} ({1}) may say when links expire. Pass --column expires_at={0} if it holds "
        "dates, --column disabled={0} if it holds yes or no, or --ignore-column {0}",
        column + 1, quoted_cell(names_[column]));
    return;
  }
}

std::optional<std::size_t> Columns::find_column(std::string_view name_or_number) const {
  const auto named = std::find(keys_.begin(), keys_.end(), column_key(name_or_number));
  if (named != keys_.end() && !named->empty()) return named - keys_.begin();
  const std::size_t number = parse_number<std::size_t>(name_or_number).value_or(0);
  if (number == 0 || number > keys_.size()) return std::nullopt;
  return number - 1;
}

void Columns::assign(Field field, std::size_t column) {
  positions_[static_cast<std::size_t>(field)] = column;
  uses_[column] = field == Field::kTitle || field == Field::kTags ? Use::kOptional : Use::kNeeded;
}

void Columns::assign_by_name(Field field, std::string_view keys) {
  if (has(field)) return;
  for (std::size_t column = 0; column < keys_.size(); ++column) {
    if (uses_[column] != Use::kNone || !is_one_of(keys_[column], keys)) continue;
    if (const auto first = position(field)) {
      doubt_ = fmt::format(
          "columns {0} ({1}) and {2} ({3}) could both hold the {4}. Pass --column {4}={0} or "
          "--column {4}={2}",
          *first + 1, quoted_cell(names_[*first]), column + 1, quoted_cell(names_[column]),
          field_name(field));
    } else {
      assign(field, column);
    }
  }
}

bool Columns::suffice() const {
  return has(Field::kUrl) &&
         (has(Field::kCode) || has(Field::kShortLink) || has(Field::kCustomLinks));
}

std::optional<std::size_t> Columns::position(Field field) const {
  return positions_[static_cast<std::size_t>(field)];
}

bool Columns::has_column(std::string_view key) const {
  return std::find(keys_.begin(), keys_.end(), key) != keys_.end();
}

std::vector<std::string> Columns::unused() const {
  std::vector<std::string> names;
  for (std::size_t column = 0; column < names_.size(); ++column) {
    if (uses_[column] == Use::kNone && !keys_[column].empty()) names.push_back(names_[column]);
  }
  return names;
}

// A stray separator, as in a URL without quotes, pushes a value beyond the last known column.
bool Columns::fits(const Cells& cells) const {
  for (std::size_t column = cells.size(); column < uses_.size(); ++column) {
    if (uses_[column] == Use::kNeeded) return false;
  }
  for (std::size_t width = cells.size(); width > 0; --width) {
    const std::size_t column = width - 1;
    if (column < keys_.size() && (!keys_[column].empty() || uses_[column] != Use::kNone)) break;
    if (!trimmed_cell(cells[column]).empty()) return false;
  }
  return true;
}

void Columns::fill(const Cells& cells, SourceRow& row) const {
  if (!fits(cells)) {
    const bool too_many = cells.size() >= names_.size();
    row.fault = fmt::format("the row has {} field{} but the file has {} named columns{}",
                            cells.size(), cells.size() == 1 ? "" : "s",
                            names_.size() - std::count(keys_.begin(), keys_.end(), ""),
                            too_many ? "; a value that contains the separator needs quotes" : "");
    return;
  }
  for (std::size_t i = 0; i < kFieldCount; ++i) {
    if (positions_[i] && *positions_[i] < cells.size()) row.fields[i] = cells[*positions_[i]];
  }
  for (const auto& [column, reason] : rules_) {
    const bool is_set = reason == kProtected ? !means_unprotected(cells[column])
                                             : parse_flag(cells[column]).value_or(true);
    if (is_set) row.fault = reason;
  }
}

}  // namespace edgelink
