#include "create-service/takedown/heard_edges.hpp"

#include <algorithm>

#include "create-service/links/log/log_cursor.hpp"

namespace edgelink {

std::int64_t read_database_id(Database& database) {
  return database.query("SELECT database_id FROM link_log_head")[0].integer(0);
}

void remember_edges(Database& database, const std::vector<HeardEdge>& edges) {
  if (edges.empty()) return;
  query_without_flush(database, R"(
      INSERT INTO heard_edges (name, log_seq, heard_at)
      SELECT name, log_seq, heard_at
      FROM unnest($1::text[], $2::bigint[], $3::bigint[], $4::timestamptz[])
           AS edge (name, database_id, log_seq, heard_at)
      JOIN link_log_head USING (database_id)
      WHERE NOT EXISTS (SELECT FROM heard_edges
                        WHERE name = edge.name AND heard_at > edge.heard_at - interval '10 seconds')
      ORDER BY name
      ON CONFLICT (name) DO UPDATE SET log_seq = excluded.log_seq, heard_at = excluded.heard_at)",
                      {array_of(edges, [](const HeardEdge& edge) { return edge.name; }),
                       array_of(edges, [](const HeardEdge& edge) { return edge.database_id; }),
                       array_of(edges, [](const HeardEdge& edge) { return edge.log_seq; }),
                       array_of(edges, [](const HeardEdge& edge) { return edge.heard_at; })});
}

std::vector<HeardEdge> heard_edges(Database& database, Time now) {
  // The minute allows for other instances' clocks.
  const Result rows = query_without_flush(database, R"(
      WITH corrected AS (
        UPDATE heard_edges SET heard_at = $1 WHERE name IN (
          SELECT name FROM heard_edges WHERE heard_at > $1::timestamptz + interval '1 minute'
          FOR UPDATE SKIP LOCKED))
      SELECT name, database_id, log_seq, heard_at FROM heard_edges, link_log_head)",
                                          {now});
  std::vector<HeardEdge> edges;
  for (const Row row : rows) {
    edges.push_back(
        {std::string(row.text(0)), row.integer(1), row.integer(2), std::min(row.time(3), now)});
  }
  return edges;
}

bool forget_heard_edge(Database& database, const std::string& name) {
  return database.query("DELETE FROM heard_edges WHERE name = $1", {name}).affected() == 1;
}

}  // namespace edgelink
