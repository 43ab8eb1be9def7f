#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "tools/import/formats/source_row.hpp"
#include "tools/import/text/cells.hpp"
#include "tools/import/text/warnings.hpp"

namespace edgelink {

// What --column and --ignore-column ask for. A column is a name, or a number from 1.
struct ColumnChoices {
  std::vector<std::pair<Field, std::string>> chosen;
  std::vector<std::string> ignored;
};

// The name that --column and our export use for a field, and the reverse.
std::string_view field_name(Field field);
std::optional<Field> field_named(std::string_view name);

// Lower case without spaces and punctuation: "Long URL" and "long_url" are both "longurl".
std::string column_key(std::string_view name);

// Whether a state, such as "active", is one in which a link redirects.
bool is_live_state(std::string_view cell);

struct RuleColumn;

// Which column holds which field.
class Columns {
 public:
  Columns(Cells names, const ColumnChoices& choices);

  // Whether there is a column for the target, and one for the code or the short link.
  bool suffice() const;
  bool has(Field field) const { return position(field).has_value(); }
  std::optional<std::size_t> position(Field field) const {
    return positions_[static_cast<std::size_t>(field)];
  }
  // Whether there is a column for each of the space-separated keys.
  bool has_columns(std::string_view keys) const;
  std::optional<std::size_t> find_column(std::string_view name_or_number) const;
  const Cells& names() const { return names_; }
  const Cells& keys() const { return keys_; }
  // Why these columns cannot be used without guessing; empty if they can.
  const std::string& ambiguity() const { return ambiguity_; }
  // Names the columns that nothing reads.
  void warn_of_unused(Warnings& warnings) const;
  std::size_t used_count() const;

  // Refuses a row with the wrong number of cells, or with a protection or rule that links lack.
  void fill(const Cells& cells, SourceRow& row) const;

 private:
  void assign(Field field, std::size_t column);
  void assign_by_name(Field field, std::string_view keys);
  void assign_ends(bool url_was_chosen);
  void check_unassigned(std::size_t column);
  bool fits(const Cells& cells) const;

  enum class Use { kNone, kIgnored, kOptional, kNeeded };

  Cells names_;
  Cells keys_;
  std::vector<Use> uses_;
  std::array<std::optional<std::size_t>, kFieldCount> positions_;
  std::vector<std::pair<std::size_t, const RuleColumn*>> rules_;
  std::string ambiguity_;
};

}  // namespace edgelink
