#include "tools/import/formats/rule_columns.hpp"

#include <array>
#include <string>

#include "common/text.hpp"
#include "tools/import/text/cells.hpp"

namespace edgelink {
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

// Wider than is_not_false(): "none", "never" and "off" may be the password.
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
     "the link has a limit on visits, which cannot be kept",
     RuleColumn::Effect::kRefusesUnlessIgnored},
    {"hasredirectrules ios android geo", is_not_false,
     "the link has redirect rules which cannot be kept", RuleColumn::Effect::kRefusesUnlessIgnored},
    {"rewrite cloaking cloaked", is_not_false, "the link is a rewrite, not a redirect"},
    {"includesubdomains subpathmatching", is_not_false,
     "also matches subdomains or subpaths, but only its exact path is imported",
     RuleColumn::Effect::kWarns},
}};

}  // namespace

const RuleColumn* find_rule_column(std::string_view key) {
  if (mentions(key, kPasswordWords)) key = "password";
  for (const RuleColumn& rule : kRuleColumns) {
    if (is_one_of(key, rule.keys)) return &rule;
  }
  return nullptr;
}

bool may_name_an_expiry(std::string_view key) {
  // Dub's expiredUrl is where an expired link leads.
  return mentions(key, kExpiryWords) && !key.ends_with("url");
}

bool is_live_state(std::string_view cell) {
  return is_one_of(ascii_lower(unguarded_cell(cell)), "active enabled live archived hidden");
}

}  // namespace edgelink
