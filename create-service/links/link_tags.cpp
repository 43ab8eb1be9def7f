#include "create-service/links/link_tags.hpp"

#include "create-service/links/named_links.hpp"

namespace edgelink {
namespace {

constexpr const char* kNextTaggedLinks = R"(
SELECT domain, code, revision, tags FROM links
WHERE tags && $3 AND deleted_at IS NULL AND (domain, code) > ($4, $5)
  AND ($1::text IS NULL OR owner = $1) AND ($2::text[] IS NULL OR domain = ANY ($2))
ORDER BY domain, code LIMIT 1000)";

// It passes over a link that has changed since it was read, whose old tags are no longer known. No
// edge sees tags, so nothing goes into the change log.
constexpr const char* kReplaceTags = R"(
WITH edited AS (
  UPDATE links SET revision = links.revision + 1, edited_at = now(), tags = nullif(ARRAY(
      SELECT CASE WHEN tag = ANY ($5::text[]) THEN $6::text ELSE tag END
      FROM unnest(tags) WITH ORDINALITY AS had (tag, place)
      WHERE $6::text IS NOT NULL OR tag <> ALL ($5::text[])
      GROUP BY 1 ORDER BY min(place)), '{}')
  FROM unnest($1::text[], $2::text[], $3::integer[], $4::text[])
       AS seen (domain, code, revision, old_tags)
  WHERE (links.domain, links.code, links.revision) = (seen.domain, seen.code, seen.revision)
  RETURNING links.domain, links.code, old_tags, coalesce(tags, '{}') AS new_tags
)
INSERT INTO link_history (domain, code, event, actor, changes)
SELECT domain, code, 'edit', $7,
       jsonb_build_object('tags', jsonb_build_object('old', old_tags::text[], 'new', new_tags))
FROM edited)";

}  // namespace

void replace_tags(Database& database, const LinkSelection& within,
                  const std::vector<std::string>& tags,
                  const std::optional<std::string>& replacement, const std::string& actor) {
  for (std::string domain, code;;) {
    const Result next =
        database.query(kNextTaggedLinks, {within.owner, within.domains, tags, domain, code});
    if (next.empty()) return;
    const Statement lock = lock_links(keys_in(next));
    const Statement replace{
        kReplaceTags,
        {lock.params[0], lock.params[1], array_of(next, [](Row link) { return link.text(2); }),
         array_of(next, [](Row link) { return link.text(3); }), tags, replacement, actor}};
    const Statement list_for_counting{
        "INSERT INTO click_changed_tags (domain, code) SELECT * FROM unnest($1::text[], "
        "$2::text[])",
        lock.params};
    // A link that was passed over is in the next page, if that starts at the same place.
    if (database.connection().batch({lock, replace, list_for_counting})[1].affected() <
        std::ssize(next))
      continue;
    domain = next[next.size() - 1].text(0);
    code = next[next.size() - 1].text(1);
  }
}

}  // namespace edgelink
