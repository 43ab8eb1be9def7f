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
-- Adding it rewrites the table, so the rows go first. They count no tags anyway.
TRUNCATE link_counts;
ALTER TABLE link_counts
    ADD tag text,
    ADD is_merged boolean NOT NULL DEFAULT false,
    ADD id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY;
INSERT INTO link_counts SELECT NULL, NULL, 0 FROM (SELECT 1 FROM links LIMIT 1) AS one;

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

-- step: repeat
-- The history of a link without a target names none.
UPDATE link_history AS item SET changes = new_changes, actor = new_actor
FROM (SELECT domain, code, id, new_changes, new_actor
      FROM (SELECT domain, code, id, changes, actor,
                   jsonb_set(jsonb_set(changes, '{url}', '{"old": null, "new": null}', false),
                             '{rules}', '{"old": null, "new": null}', false) AS new_changes,
                   CASE WHEN erased_at IS NOT NULL AND starts_with(actor, 'block:host:')
                        THEN 'block:host' ELSE actor END AS new_actor
            FROM link_history JOIN links USING (domain, code) WHERE url IS NULL) AS cleaned
      WHERE new_changes <> changes OR new_actor <> actor LIMIT 5000) AS due
WHERE item.domain = due.domain AND item.code = due.code AND item.id = due.id;

-- step
-- ANALYZE keeps samples of a column's values, which would outlast an erasure.
-- Citus does not pass this kind of change on, so the shards get it by name.
DO $$
DECLARE
    altered regclass;
    command text;
BEGIN
    SET LOCAL citus.enable_ddl_propagation = off;
    FOR altered, command IN
        SELECT name, string_agg(format('ALTER %I SET STATISTICS 0', part), ', ')
        FROM (VALUES ('links', '{url, rules, expired_url, title, tags, disabled_by, disabled_reason}'),
                     ('link_history', '{changes, actor, reason}')) AS listed (name, parts),
             unnest(parts::text[]) AS part
        GROUP BY name
    LOOP
        EXECUTE format('ALTER TABLE %s %s', altered, command);
        CONTINUE WHEN to_regclass('pg_dist_partition') IS NULL;
        PERFORM run_command_on_shards(altered, 'ALTER TABLE %s ' || command)
        FROM pg_dist_partition WHERE logicalrelid = altered;
    END LOOP;
END
$$;

-- step
ALTER TABLE link_counts ALTER tag SET STATISTICS 0;
ALTER INDEX links_by_host ALTER 1 SET STATISTICS 0;
ALTER INDEX links_by_other_host ALTER 1 SET STATISTICS 0;

-- step
-- Changing a column's type to itself rewrites nothing, and drops the samples taken so far.
ALTER TABLE links ALTER title TYPE text, ALTER disabled_by TYPE text, ALTER disabled_reason TYPE text;

-- step
ALTER TABLE link_history ALTER changes TYPE jsonb, ALTER actor TYPE text, ALTER reason TYPE text;

-- step
-- For `url`, `rules` and `tags` that would rebuild indexes while writes wait. Only a superuser can
-- delete their samples, so `edgelink doctor` reports any that are left.
DO $$
BEGIN
    IF has_table_privilege('pg_statistic', 'DELETE') THEN
        DELETE FROM pg_statistic USING pg_attribute
        WHERE starelid = attrelid AND staattnum = attnum AND attstattarget = 0;
    END IF;
END
$$;

-- step
-- A service that is still running needs these to edit, erase and prove, so they go last of all.
LOCK click_erased_tags;
INSERT INTO link_events (kind, domain, code, owner, tag)
SELECT 'erase', domain, code, owner, tag FROM click_erased_tags ORDER BY place;
DROP TABLE click_erased_tags;
DROP TABLE click_changed_tags;
DROP FUNCTION link_has_history;

-- These stand only for 1.1.0's programs during an upgrade, so the next release can drop them:
-- link_records_v2, find_link_records, found_link_record, link_rules_text, link_domains, the gaps,
-- link_changes_revocations, Citus's read_link_shards, rule_host_keys, cdn_purges of three arguments,
-- click_backlog, purge_clocks, purge_queue.urgent, purge_cdns.retry_at, the times in
-- recheck_progress, and in log_cursors the leases and the CDNs' rows.
