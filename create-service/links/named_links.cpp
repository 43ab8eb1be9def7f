#include "create-service/links/named_links.hpp"

#include <fmt/core.h>

namespace edgelink {

std::vector<LinkKey> keys_in(const Result& rows) {
  std::vector<LinkKey> keys;
  keys.reserve(rows.size());
  for (const Row row : rows) {
    keys.push_back({row.text(0), row.text(1)});
  }
  return keys;
}

// The planner takes each index probe for a read from disk. In a table of middling size it would
// rather scan every link for each page of keys, so scans are ruled out for the transaction.
Statement lock_links(const std::vector<LinkKey>& keys) {
  return {R"(
      SELECT set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true),
             lock_links($1::text[], $2::text[]))",
          {array_of(keys, &LinkKey::domain), array_of(keys, &LinkKey::code)}};
}

// Citus cannot tell from a join which shards are needed. ANY tells it.
std::string update_named_links(std::string_view assignments, std::string_view condition) {
  return fmt::format(R"(
      UPDATE links SET revision = revision + 1, {}
      FROM unnest($1::text[], $2::text[]) AS named (its_domain, its_code)
      WHERE domain = its_domain AND code = its_code AND code = ANY ($2) AND ({})
      RETURNING domain, code)",
                     assignments, condition);
}

}  // namespace edgelink
