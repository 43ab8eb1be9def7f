#include "create-service/store/link_tags.hpp"

namespace edgelink {
namespace {

// Rows are locked in key order, as in a bulk disable, so that the two cannot deadlock. No edge
// sees tags, so nothing goes into the change log.
constexpr const char* kReplaceTags = R"(
WITH locked AS (
  SELECT domain, code, tags AS old_tags,
         ARRAY(SELECT CASE WHEN tag = ANY ($3::text[]) THEN $4::text ELSE tag END
               FROM unnest(tags) WITH ORDINALITY AS had (tag, place)
               WHERE $4::text IS NOT NULL OR tag <> ALL ($3::text[])
               GROUP BY 1 ORDER BY min(place)) AS new_tags
  FROM links
  WHERE tags && $3 AND deleted_at IS NULL AND (domain, code) > ($6, $7)
    AND ($1::text IS NULL OR owner = $1) AND ($2::text[] IS NULL OR domain = ANY ($2))
  ORDER BY domain, code LIMIT 1000 FOR UPDATE
), edited AS (
  UPDATE links SET tags = nullif(new_tags, '{}'), revision = revision + 1, edited_at = now()
  FROM locked WHERE (links.domain, links.code) = (locked.domain, locked.code)
), recorded AS (
  INSERT INTO link_history (domain, code, event, actor, changes)
  SELECT domain, code, 'edit', $5,
         jsonb_build_object('tags', jsonb_build_object('old', old_tags, 'new', new_tags))
  FROM locked
)
SELECT domain, code FROM locked ORDER BY domain DESC, code DESC LIMIT 1)";

}  // namespace

void replace_tags(Database& database, const LinkSelection& within,
                  const std::vector<std::string>& tags,
                  const std::optional<std::string>& replacement, const std::string& actor) {
  for (std::string domain, code;;) {
    const Result last = database.query(
        kReplaceTags, {within.owner, within.domains, tags, replacement, actor, domain, code});
    if (last.empty()) return;
    domain = last[0].text(0);
    code = last[0].text(1);
  }
}

}  // namespace edgelink
