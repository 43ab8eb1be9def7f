#pragma once

#include <string_view>

// Columns that hold what an edgelink link cannot do. Keys are those of column_key().
namespace edgelink {

struct RuleColumn {
  enum class Effect {
    kRefuses,
    kRefusesUnlessIgnored,  // without it nothing is exposed, so the refusal offers --ignore-column
    kWarns,
  };

  std::string_view keys;
  bool (*is_set)(std::string_view cell);
  const char* reason;  // what is said of a row in which it is set
  Effect effect = Effect::kRefuses;
};

// Null if the key names no such column.
const RuleColumn* find_rule_column(std::string_view key);

bool may_name_an_expiry(std::string_view key);

// Archived and hidden links still redirect in Bitly and Dub.
bool is_live_state(std::string_view cell);

}  // namespace edgelink
