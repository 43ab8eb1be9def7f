#include "create-service/links/find/link_owners.hpp"

namespace edgelink {

std::vector<std::string> link_owners(Database& database,
                                     const std::optional<std::vector<std::string>>& domains,
                                     const std::string& after, std::int64_t limit) {
  return database
      .query(R"(
      SELECT ARRAY(SELECT owner FROM link_counts
                   WHERE owner > $2 AND ($1::text[] IS NULL OR domain = ANY ($1))
                   GROUP BY owner HAVING sum(links) > 0
                   UNION SELECT owner FROM api_keys
                   WHERE owner > $2 AND $1 IS NULL AND revoked_at IS NULL
                   ORDER BY owner LIMIT $3))",
             {domains, after, limit})[0]
      .text_list(0);
}

}  // namespace edgelink
