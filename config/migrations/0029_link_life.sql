-- Counts by tag, whose disable a link shows, renames that can be finished, and less that is kept of
-- a target that has gone.

-- step
-- Whether `disabled_by` is an admin, a command or a job. Where it is NULL, anyone but the owner is.
ALTER TABLE links ADD disabled_by_admin boolean;

-- step
-- Renames of tags that have begun and not ended. Each is a hash of whose links it changes, and of
-- both names.
CREATE TABLE tag_renames (hash bytea PRIMARY KEY);

-- step
-- A row now counts the links that have its tag, or all links if that is empty. A row without a tag,
-- like one without an owner, asks the job to count afresh. A publication needs the key.
ALTER TABLE link_counts
    ADD tag text,
    ADD is_merged boolean NOT NULL DEFAULT false,
    ADD id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY;

-- step
CREATE INDEX CONCURRENTLY link_counts_by_tag ON link_counts (tag, owner, domain);

-- step
CREATE INDEX CONCURRENTLY link_counts_to_merge ON link_counts (id) WHERE NOT is_merged;

-- step
CREATE OR REPLACE FUNCTION count_new_links() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO link_counts (owner, domain, tag, links)
    SELECT owner, domain, tag, count(*) FROM new_links, unnest(array_append(tags, '')) AS tag
    WHERE deleted_at IS NULL GROUP BY owner, domain, tag;
    RETURN NULL;
END
$$;

CREATE OR REPLACE FUNCTION count_changed_link() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'DELETE' THEN
        INSERT INTO link_counts (owner, domain, tag, links)
        SELECT OLD.owner, OLD.domain, unnest(array_append(OLD.tags, '')), -1 WHERE OLD.deleted_at IS NULL;
        RETURN NULL;
    END IF;
    INSERT INTO link_counts (owner, domain, tag, links)
    SELECT owner, domain, tag, sum(step)
    FROM (SELECT owner, domain, tags, -1 AS step FROM old_links WHERE deleted_at IS NULL UNION ALL
          SELECT owner, domain, tags, 1 FROM new_links WHERE deleted_at IS NULL) AS steps,
         unnest(array_append(tags, '')) AS tag
    GROUP BY owner, domain, tag HAVING sum(step) <> 0;
    RETURN NULL;
END
$$;

-- It now runs once for a statement. A distributed table has no triggers.
DO $$
BEGIN
    IF EXISTS (SELECT FROM pg_trigger WHERE tgrelid = 'links'::regclass AND tgname = 'count_changed_link') THEN
        CREATE OR REPLACE TRIGGER count_changed_link AFTER UPDATE ON links
        REFERENCING OLD TABLE AS old_links NEW TABLE AS new_links
        FOR EACH STATEMENT EXECUTE FUNCTION count_changed_link();
    END IF;
END
$$;

-- The rows so far count no tags.
INSERT INTO link_counts SELECT NULL, NULL, 0 WHERE EXISTS (SELECT FROM links);

-- step
-- The history of a link without a target names none. Only those rows of it are locked.
UPDATE link_history AS item
SET changes = jsonb_set(jsonb_set(changes, '{url}', '{"old": null, "new": null}', false),
                        '{rules}', '{"old": null, "new": null}', false),
    actor = CASE WHEN erased_at IS NOT NULL AND starts_with(actor, 'block:host:') THEN 'block:host'
                 ELSE actor END
FROM links WHERE links.domain = item.domain AND links.code = item.code AND url IS NULL
  AND (changes ?| '{url, rules}' OR starts_with(actor, 'block:host:'));

-- step
-- ANALYZE keeps samples of a column's values, which would outlast an erasure.
ALTER TABLE links
    ALTER url SET STATISTICS 0, ALTER rules SET STATISTICS 0, ALTER expired_url SET STATISTICS 0,
    ALTER title SET STATISTICS 0, ALTER tags SET STATISTICS 0,
    ALTER disabled_by SET STATISTICS 0, ALTER disabled_reason SET STATISTICS 0;
ALTER TABLE link_history
    ALTER changes SET STATISTICS 0, ALTER actor SET STATISTICS 0, ALTER reason SET STATISTICS 0;
ALTER TABLE link_counts ALTER tag SET STATISTICS 0;
ALTER INDEX links_by_host ALTER 1 SET STATISTICS 0;
ALTER INDEX links_by_other_host ALTER 1 SET STATISTICS 0;

-- The samples taken so far stay until a superuser deletes them.
DO $$
BEGIN
    IF has_table_privilege('pg_statistic', 'DELETE') THEN
        DELETE FROM pg_statistic USING pg_attribute
        WHERE starelid = attrelid AND staattnum = attnum AND attstattarget = 0;
    END IF;
END
$$;
