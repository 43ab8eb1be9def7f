#include "tools/import/formats/columns.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/text.hpp"

namespace edgelink {

// A column that holds what an edgelink link cannot do.
struct RuleColumn {
  std::string_view keys;
  bool (*is_set)(std::string_view cell);
  const char* reason;           // what is said of a row in which it is set
  bool may_be_ignored = false;  // doing so exposes nothing, so the refusal offers --ignore-column
};

namespace {

// Parts of names, so that "Password (optional)" and "Gültig bis (UTC)" are noticed too.
constexpr std::string_view kPasswordWords =
    "passw passcode passphrase accesscode kennwort motdepasse contraseña contrasena wachtwoord "
    "senha hasło пароль 密码 密碼 パスワード";
constexpr std::string_view kExpiryWords =
    "expir validuntil validto ablauf gültigbis caduc vencim scadenza verval";

bool is_not_false(std::string_view cell) {
  return parse_flag(cell).value_or(true);
}

// "none", "never" and "off" are false elsewhere, but could be somebody's password.
bool may_be_a_password(std::string_view cell) {
  const std::string word = ascii_lower(unguarded_cell(cell));
  return !word.empty() && !is_one_of(word, "null \\n (null) - false f no n 0 0.0");
}

bool is_other_state(std::string_view cell) {
  return !means_nothing(cell) && !is_live_state(cell);
}

constexpr std::array<RuleColumn, 9> kRuleColumns{{
    {"password pass pw pwd pin secret secretkey", may_be_a_password,
     "the link is protected by a password; imported, it would be public"},
    {"protected private isprivate", is_not_false,
     "the link is private; imported, it would be public"},
    {"banned isbanned bannedat blocked isblocked blockedat", is_not_false, "the link was banned"},
    {"inactive isinactive deactivated suspended issuspended paused expired isexpired", is_not_false,
     "the link was not live; to import it as disabled, pass --column disabled=NAME"},
    {"state", is_other_state, "the link's state is not known to be live"},
    {"maxvisits metamaxvisits maxclicks clicklimit", is_not_false,
     "the link has a limit on visits, which cannot be kept", true},
    {"hasredirectrules ios android geo", is_not_false,
     "the link has redirect rules which cannot be kept", true},
    {"rewrite cloaking cloaked", is_not_false, "the link is a rewrite, not a redirect"},
    {"has missing condition conditions when", is_not_false,
     "the row holds only on a condition, which cannot be kept", true},
}};

// Null if the key names no such column.
const RuleColumn* find_rule_column(std::string_view key) {
  if (mentions(key, kPasswordWords)) key = "password";
  for (const RuleColumn& rule : kRuleColumns) {
    if (is_one_of(key, rule.keys)) return &rule;
  }
  return nullptr;
}

struct FieldNames {
  std::string_view name;
  std::string_view usual;  // column keys
  std::string_view vague;  // keys that count only if no column has a usual one
};

// In the order of Field.
constexpr std::array<FieldNames, kFieldCount> kFieldNames{{
    {"code", "code shortcode keyword slug alias slashtag backhalf",
     "address key path oldpath shortid hash"},
    {"short_url", "shorturl shortlink bitlink shortenedurl shortenedlink", ""},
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
    {"rules", "rules", ""},
    {"query_merge", "querymerge", ""},
    {"expired_url", "expiredurl", ""},
    {"forward_path", "forwardpath", ""},
    {"edgelink_export", "edgelinkexport", ""},
    {"ignore_case", "ignorecase", ""},
    {"key_id", "keyid", ""},
    {"revision", "revision", ""},
    {"edited_at", "editedat", ""},
    {"erased_at", "erasedat", ""},
    {"hidden_at", "hiddenat", ""},
    {"domain_root_url", "domainrooturl", ""},
    {"domain_not_found_url", "domainnotfoundurl", ""},
    {"domain_expired_url", "domainexpiredurl", ""},
    {"domain_base_url", "domainbaseurl", ""},
}};

}  // namespace

// Archived and hidden links still redirect in Bitly and Dub.
bool is_live_state(std::string_view cell) {
  return is_one_of(ascii_lower(unguarded_cell(cell)), "active enabled live archived hidden");
}

std::string_view field_name(Field field) {
  return kFieldNames[static_cast<std::size_t>(field)].name;
}

std::optional<Field> field_named(std::string_view name) {
  for (std::size_t i = 0; i < kFieldCount; ++i) {
    if (kFieldNames[i].name == name) return static_cast<Field>(i);
  }
  return std::nullopt;
}

std::string column_key(std::string_view name) {
  std::string key;
  for (const char c : lower_case(tidy_text(name))) {
    if (is_ascii_letter(c) || is_ascii_digit(c) || !is_ascii({&c, 1})) key += c;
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
    if (!column) ambiguity_ = "there is no column " + quoted_cell(name);
    return column;
  };
  for (const std::string& name : choices.ignored) {
    if (const auto column = required(name)) uses_[*column] = Use::kIgnored;
  }
  for (const auto& [field, name] : choices.chosen) {
    if (const auto column = required(name)) assign(field, *column);
  }
  const bool url_was_chosen = has(Field::kUrl);
  for (const auto keys : {&FieldNames::usual, &FieldNames::vague}) {
    for (std::size_t i = 0; i < kFieldCount; ++i) {
      const auto field = static_cast<Field>(i);
      if (field > Field::kExportVersion && !has(Field::kExportVersion)) break;
      assign_by_name(field, kFieldNames[i].*keys);
    }
  }
  assign_ends(url_was_chosen);
  for (std::size_t column = 0; column < keys_.size(); ++column) {
    if (uses_[column] == Use::kNone) check_unassigned(column);
  }
}

// "link" and "url" name either end of a link, so each takes the one that is left.
void Columns::assign_ends(bool url_was_chosen) {
  const bool short_link_was_named = has(Field::kShortLink);
  assign_by_name(has(Field::kUrl) ? Field::kShortLink : Field::kUrl, "link");
  if (has(Field::kCode) || short_link_was_named) return;
  if (has(Field::kShortLink) && !url_was_chosen && keys_[*position(Field::kUrl)] == "url") {
    ambiguity_ =
        "either of the columns link and url could hold the target. Pass --column url=link or "
        "--column url=url";
  }
  assign_by_name(Field::kShortLink, "url sourceurl source from short oldurl");
}

// If a column for a password or an expiry went unread, its links would become public or live.
void Columns::check_unassigned(std::size_t column) {
  if (const RuleColumn* rule = find_rule_column(keys_[column])) {
    rules_.emplace_back(column, rule);
    uses_[column] = Use::kNeeded;
  } else if (ambiguity_.empty() && mentions(keys_[column], kExpiryWords) &&
             !keys_[column].ends_with("url")) {
    ambiguity_ = fmt::format(
        "column {0} ({1}) may say when links expire. Pass --column expires_at={0} or "
        "--ignore-column {0}",
        column + 1, quoted_cell(names_[column]));
  }
}

bool Columns::has_columns(std::string_view keys) const {
  while (!keys.empty()) {
    if (std::ranges::count(keys_, take_until(keys, ' ')) == 0) return false;
  }
  return true;
}

std::optional<std::size_t> Columns::find_column(std::string_view name_or_number) const {
  const auto named = std::ranges::find(keys_, column_key(name_or_number));
  if (named != keys_.end() && !named->empty()) return named - keys_.begin();
  // JSON's meta.maxVisits also goes by its last part.
  for (std::size_t column = 0; column < names_.size(); ++column) {
    if (names_[column].ends_with('.' + std::string(name_or_number))) return column;
  }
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
      ambiguity_ = fmt::format(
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

void Columns::warn_of_unused(Warnings& warnings) const {
  // What the known exports have that no link needs, or that their readers see to.
  constexpr std::string_view kExpected =
      "id uuid linkid ip userid bannedbyid updatedat archived leads conversions revenue crawlable "
      "includesubdomains subpathmatching preservepathsuffix meta visitssummary visitssummarybots "
      "visitssummarynonbots";
  std::string names;
  for (std::size_t column = 0; column < names_.size(); ++column) {
    const std::string& key = keys_[column];
    if (uses_[column] != Use::kNone || key.empty() || is_one_of(key, kExpected)) continue;
    names += (names.empty() ? "" : ", ") + quoted_cell(names_[column]);
  }
  if (names.empty()) return;
  warnings.say({"columns", names},
               "these columns are not imported: {}. To use one, pass --column FIELD=NAME", names);
}

std::size_t Columns::used_count() const {
  return uses_.size() - static_cast<std::size_t>(std::ranges::count(uses_, Use::kNone));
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
    const std::size_t column = positions_[i].value_or(cells.size());
    if (column < cells.size()) row.set(static_cast<Field>(i), cells[column]);
  }
  for (const auto& [column, rule] : rules_) {
    if (!rule->is_set(cells[column])) continue;
    if (!rule->may_be_ignored) {
      row.fault = rule->reason;
    } else if (row.fault.empty()) {
      const bool is_one_word = names_[column].find(' ') == std::string::npos;
      row.fault =
          fmt::format("{}. To import it all the same, pass --ignore-column {}", rule->reason,
                      is_one_word ? names_[column] : quoted_cell(names_[column]));
    }
  }
}

}  // namespace edgelink
