-- Clicks are counted as they leave Redis, and each period has one table.

-- step
-- What has happened to links' owners and tags, until the counts have followed it. It is written in
-- the transaction of the change, so that no edit waits for counting.
--   transfer: the link now has this owner.
--   erase: the link was erased, and has had this owner and this tag.
--   rename: this owner's tag on this domain is now `new_tag`. The code is empty.
CREATE TABLE link_events (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind text NOT NULL CHECK (kind IN ('transfer', 'erase', 'rename')),
    domain text COLLATE "C" NOT NULL,
    code text COLLATE "C" NOT NULL DEFAULT '',
    owner text COLLATE "C" NOT NULL,
    tag text COLLATE "C",
    new_tag text COLLATE "C"
);

-- The planner's statistics would keep samples of erased tags.
ALTER TABLE link_events ALTER tag SET STATISTICS 0, ALTER new_tag SET STATISTICS 0;

-- step
-- A service that is still running cannot count once these have other names. Its clicks then stay
-- in Redis, and the rows below hold still while they are converted.
ALTER TABLE click_queue RENAME TO click_backlog;
ALTER TABLE click_days RENAME TO old_click_days;
ALTER TABLE click_minutes RENAME TO old_click_minutes;
ALTER TABLE click_journal DROP shard;
DROP FUNCTION list_click_days_to_group CASCADE;

-- step
-- That service can still add to this list, but no longer work it off. It would look for the tags in
-- the new tables, before their rows have arrived.
ALTER TABLE click_erased_tags RENAME id TO place;

-- step
CREATE INDEX click_journal_due ON click_journal (due_round, bucket);

-- step
-- Before this day, some clicks are known only by their hour, and lie in its first quarter.
ALTER TABLE click_progress ADD hourly_before date;

-- step
-- The next round counts click_backlog, and nothing adds to it.
UPDATE click_progress SET complete_through_ms = (SELECT counted_through_ms FROM click_coverage),
                          hourly_before = (SELECT max(day) + 1 FROM old_click_days);

-- The Unix times, in milliseconds, before which every click is in the totals, and in the links' days.
CREATE OR REPLACE VIEW click_coverage AS
SELECT logs_through, complete_through_ms AS counted_through_ms,
       least(complete_through_ms, (SELECT min(after_ms) FROM click_journal)) AS merged_through_ms,
       hourly_before
FROM click_progress;

-- step
ALTER TABLE click_sequences DROP sealed_ms;

-- step
-- A publication of all tables refuses deletes from a table without a key.
CREATE UNIQUE INDEX CONCURRENTLY click_log_hits_pkey ON click_log_hits (unix_time, imported_at);

-- step
ALTER TABLE click_log_hits ADD PRIMARY KEY USING INDEX click_log_hits_pkey;
DROP INDEX click_log_hits_by_time;

-- step
-- Sums the pairs of each label, and those beyond the `most` largest under "(others)".
CREATE FUNCTION summed_tally(pairs text, most integer DEFAULT 2147483647) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT coalesce(string_agg(label || '=' || count, ' '), '') FROM (
        SELECT CASE WHEN place <= most THEN label ELSE '(others)' END AS label, sum(count) AS count
        FROM (SELECT label, sum(count) AS count,
                     row_number() OVER (ORDER BY label = '(others)', sum(count) DESC) AS place
              FROM (SELECT split_part(pair, '=', 1) AS label, split_part(pair, '=', 2)::bigint AS count
                    FROM string_to_table(pairs, ' ') AS pair WHERE pair <> '') AS pairs
              GROUP BY label) AS ranked
        GROUP BY 1) AS sums
$$;

CREATE FUNCTION hours_as_quarters(pairs text) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT coalesce(string_agg(split_part(pair, '=', 1)::integer * 4 || '=' || split_part(pair, '=', 2), ' '), '')
    FROM string_to_table(pairs, ' ') AS pair WHERE pair <> ''
$$;

ALTER TABLE click_group_days RENAME TO old_group_days;
ALTER TABLE click_group_hours RENAME TO old_group_hours;
ALTER INDEX click_group_days_pkey RENAME TO old_group_days_pkey;
ALTER INDEX click_group_hours_pkey RENAME TO old_group_hours_pkey;

-- A group is the links that had this owner, domain and tag when they were clicked. The tag ''
-- stands for all of them. The other text columns are tallies, as in click_link_days.
CREATE TABLE click_group_days (
    clicks bigint NOT NULL,
    bots bigint NOT NULL,
    day date NOT NULL,
    tag text COLLATE "C" NOT NULL,
    owner text COLLATE "C" NOT NULL,
    domain text COLLATE "C" NOT NULL,
    clicks_by_slot text NOT NULL,
    bots_by_slot text NOT NULL,
    referrers text NOT NULL,
    countries text NOT NULL,
    devices text NOT NULL,
    PRIMARY KEY (tag, day, owner, domain)
) WITH (fillfactor = 50, toast_tuple_target = 8160);

CREATE TABLE click_group_hours (
    clicks bigint NOT NULL,
    bots bigint NOT NULL,
    hour timestamptz NOT NULL,
    tag text COLLATE "C" NOT NULL,
    owner text COLLATE "C" NOT NULL,
    domain text COLLATE "C" NOT NULL,
    clicks_by_slot text NOT NULL,
    bots_by_slot text NOT NULL,
    PRIMARY KEY (tag, hour, owner, domain)
) WITH (fillfactor = 70);

ALTER TABLE click_group_days ALTER tag SET STATISTICS 0;
ALTER TABLE click_group_hours ALTER tag SET STATISTICS 0;
CREATE INDEX click_group_days_by_age ON click_group_days (day);
CREATE INDEX click_group_hours_by_age ON click_group_hours (hour);

-- step
-- Shard -1 has the sums of old_click_days, by the hour. They are out of date for a listed day.
DELETE FROM old_group_days WHERE shard = -1 AND day IN (SELECT day FROM click_days_to_group);

UPDATE old_group_days SET clicks_by_slot = hours_as_quarters(clicks_by_slot),
                          bots_by_slot = hours_as_quarters(bots_by_slot)
WHERE shard = -1;

-- step: repeat
WITH sums AS (
    INSERT INTO old_group_days
    SELECT sum(clicks), sum(bots), day, -1, tag, owner, domain,
           hours_as_quarters(summed_tally(string_agg(clicks_by_hour, ' '))),
           hours_as_quarters(summed_tally(string_agg(bots_by_hour, ' '))),
           summed_tally(string_agg(referrers, ' '), 100), summed_tally(string_agg(countries, ' ')),
           summed_tally(string_agg(devices, ' '))
    FROM (SELECT old_click_days.*, owner, unnest(array_remove(tags, '') || '{""}') AS tag
          FROM old_click_days JOIN links USING (domain, code)
          WHERE day = (SELECT max(day) FROM click_days_to_group) OFFSET 0) AS tagged
    GROUP BY day, tag, owner, domain)
DELETE FROM click_days_to_group WHERE day = (SELECT max(day) FROM click_days_to_group);

-- step
-- A tally may repeat a label, so joining two adds them up.
INSERT INTO click_group_days
SELECT sum(clicks), sum(bots), day, tag, owner, domain,
       coalesce(string_agg(nullif(clicks_by_slot, ''), ' '), ''),
       coalesce(string_agg(nullif(bots_by_slot, ''), ' '), ''),
       coalesce(string_agg(nullif(referrers, ''), ' '), ''),
       coalesce(string_agg(nullif(countries, ''), ' '), ''),
       coalesce(string_agg(nullif(devices, ''), ' '), '')
FROM old_group_days GROUP BY tag, day, owner, domain;

INSERT INTO old_group_hours
SELECT sum(clicks), sum(bots), date_trunc('hour', minute, 'UTC'), -1, tag, owner, domain,
       summed_tally(string_agg(slot || '=' || clicks, ' ') FILTER (WHERE clicks > 0)),
       summed_tally(string_agg(slot || '=' || bots, ' ') FILTER (WHERE bots > 0))
FROM (SELECT old_click_minutes.*, extract(minute FROM minute AT TIME ZONE 'UTC') AS slot, owner,
             unnest(array_remove(tags, '') || '{""}') AS tag
      FROM old_click_minutes JOIN links USING (domain, code) OFFSET 0) AS tagged
GROUP BY 3, tag, owner, domain;

INSERT INTO click_group_hours
SELECT sum(clicks), sum(bots), hour, tag, owner, domain,
       coalesce(string_agg(nullif(clicks_by_slot, ''), ' '), ''),
       coalesce(string_agg(nullif(bots_by_slot, ''), ' '), '')
FROM old_group_hours GROUP BY tag, hour, owner, domain;

DROP TABLE old_group_days, old_group_hours, click_days_to_group;

-- step: repeat
WITH moved AS (
    DELETE FROM old_click_days WHERE (day, domain, code) IN (
        SELECT day, domain, code FROM old_click_days ORDER BY day, domain, code LIMIT 10000)
    RETURNING *)
INSERT INTO click_link_days AS old
SELECT clicks, bots, day, domain, code, hours_as_quarters(clicks_by_hour),
       hours_as_quarters(bots_by_hour), referrers, countries, devices
FROM moved
ON CONFLICT (day, domain, code) DO UPDATE
SET clicks = old.clicks + excluded.clicks, bots = old.bots + excluded.bots,
    clicks_by_slot = trim(old.clicks_by_slot || ' ' || excluded.clicks_by_slot),
    bots_by_slot = trim(old.bots_by_slot || ' ' || excluded.bots_by_slot),
    referrers = trim(old.referrers || ' ' || excluded.referrers),
    countries = trim(old.countries || ' ' || excluded.countries),
    devices = trim(old.devices || ' ' || excluded.devices);

-- step: repeat
-- A link's hour may start at any minute, so each minute becomes an hour with one slot.
WITH moved AS (
    DELETE FROM old_click_minutes WHERE (minute, domain, code) IN (
        SELECT minute, domain, code FROM old_click_minutes ORDER BY minute, domain, code LIMIT 10000)
    RETURNING *)
INSERT INTO click_link_hours AS old
SELECT clicks, bots, minute, domain, code, coalesce('0=' || nullif(clicks, 0), ''),
       coalesce('0=' || nullif(bots, 0), '')
FROM moved
ON CONFLICT (hour, domain, code) DO UPDATE
SET clicks = old.clicks + excluded.clicks, bots = old.bots + excluded.bots,
    clicks_by_slot = trim(old.clicks_by_slot || ' ' || excluded.clicks_by_slot),
    bots_by_slot = trim(old.bots_by_slot || ' ' || excluded.bots_by_slot);

-- step
-- For users' own queries.
CREATE OR REPLACE VIEW click_link_day_sums AS
SELECT day, domain, code, clicks, bots, 1440 AS minutes, 15 AS slot_minutes,
       clicks_by_slot, bots_by_slot, referrers, countries, devices
FROM click_link_days;

DROP VIEW click_link_minute_sums;
DROP TABLE old_click_days, old_click_minutes;
DROP FUNCTION summed_tally, hours_as_quarters;
