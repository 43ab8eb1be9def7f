-- Counting in stages, sums by tag and owner, and counts by the quarter of an hour.
-- docs/internals/counting.md follows a click through these tables.

-- Clicks that have left the Redis stream, and are not yet in any total. `rows` is encoded as in a
-- click batch. All clicks before `after_ms` had come in earlier rows.
CREATE TABLE click_queue (
    id bigint GENERATED ALWAYS AS IDENTITY,
    after_ms bigint NOT NULL,
    shard smallint NOT NULL,
    rows bytea NOT NULL,
    PRIMARY KEY (shard, id)
);

-- Clicks that are in the totals, and not yet in their links' hours and days. A piece is merged into
-- those once click_progress.rounds has reached its `due_round`.
CREATE TABLE click_journal (
    id bigint GENERATED ALWAYS AS IDENTITY,
    after_ms bigint NOT NULL,
    due_round bigint NOT NULL,
    shard smallint NOT NULL,
    bucket smallint NOT NULL,
    rows bytea NOT NULL,
    PRIMARY KEY (bucket, id)
) WITH (toast_tuple_target = 8160);

CREATE INDEX click_journal_due ON click_journal (shard, due_round, bucket);
CREATE INDEX click_journal_oldest ON click_journal (after_ms);

-- These rows live for minutes at most, which is not worth compressing them for.
ALTER TABLE click_queue ALTER rows SET STORAGE EXTERNAL;
ALTER TABLE click_journal ALTER rows SET STORAGE EXTERNAL;

-- Counting needs each clicked link's tags. It updates the link's total anyway, so it keeps a copy
-- there, as the text of the array, and need not read `links` too. NULL: there is no copy yet.
ALTER TABLE click_totals ADD tags text;

-- Whoever changes a link's tags lists the link here, and so need not wait for the lock on its total.
-- Counting then drops the copy. A link may be listed many times.
CREATE TABLE click_changed_tags (
    id bigint GENERATED ALWAYS AS IDENTITY,
    domain text COLLATE "C" NOT NULL,
    code text COLLATE "C" NOT NULL,
    PRIMARY KEY (domain, code, id)
);

ALTER TABLE click_progress
    ADD rounds bigint NOT NULL DEFAULT 0,  -- rises whenever the stream is read
    ADD busy_until timestamptz NOT NULL DEFAULT '-infinity';  -- till then the journal waits its turn

-- The Unix times, in milliseconds, before which every click is in the totals, and in the links' days.
CREATE VIEW click_coverage AS
SELECT logs_through, counted_through_ms,
       least(counted_through_ms, (SELECT min(after_ms) FROM click_journal)) AS merged_through_ms
FROM click_progress,
     least(complete_through_ms, (SELECT min(after_ms) FROM click_queue)) AS counted_through_ms;

-- The text columns after the key are tallies, as in click_days. A day's slots are its quarters of an
-- hour, from 0, which is fine enough for every time zone. An hour's slots are its minutes.
CREATE TABLE click_link_days (
    clicks bigint NOT NULL,
    bots bigint NOT NULL,
    day date NOT NULL,
    domain text COLLATE "C" NOT NULL,
    code text COLLATE "C" NOT NULL,
    clicks_by_slot text NOT NULL,
    bots_by_slot text NOT NULL,
    referrers text NOT NULL,
    countries text NOT NULL,
    devices text NOT NULL,
    PRIMARY KEY (day, domain, code)
) WITH (fillfactor = 70);

-- A link's hour is the 60 minutes from `hour`, which can be any minute. Its hours may overlap.
CREATE TABLE click_link_hours (
    clicks bigint NOT NULL,
    bots bigint NOT NULL,
    hour timestamptz NOT NULL,
    domain text COLLATE "C" NOT NULL,
    code text COLLATE "C" NOT NULL,
    clicks_by_slot text NOT NULL,
    bots_by_slot text NOT NULL,
    PRIMARY KEY (hour, domain, code)
) WITH (fillfactor = 80, autovacuum_vacuum_scale_factor = 0.05);

-- The same for a group: the links that had this owner, domain and tag when they were clicked. The
-- tag '' stands for all of them. A transaction adds to the rows of a shard that it has locked, so that
-- instances do not wait for each other's rows. Shard -1 holds the sums of click_days, whose slots are hours.
CREATE TABLE click_group_days (
    clicks bigint NOT NULL,
    bots bigint NOT NULL,
    day date NOT NULL,
    shard smallint NOT NULL,
    tag text COLLATE "C" NOT NULL,
    owner text COLLATE "C" NOT NULL,
    domain text COLLATE "C" NOT NULL,
    clicks_by_slot text NOT NULL,
    bots_by_slot text NOT NULL,
    referrers text NOT NULL,
    countries text NOT NULL,
    devices text NOT NULL,
    PRIMARY KEY (day, tag, owner, domain, shard)
) WITH (fillfactor = 50, toast_tuple_target = 8160);

CREATE TABLE click_group_hours (
    clicks bigint NOT NULL,
    bots bigint NOT NULL,
    hour timestamptz NOT NULL,
    shard smallint NOT NULL,
    tag text COLLATE "C" NOT NULL,
    owner text COLLATE "C" NOT NULL,
    domain text COLLATE "C" NOT NULL,
    clicks_by_slot text NOT NULL,
    bots_by_slot text NOT NULL,
    PRIMARY KEY (hour, tag, owner, domain, shard)
) WITH (fillfactor = 70);

-- click_days and click_minutes hold what release 1.0.0 counted, and only it writes to them. These
-- views add them to the newer tables. A link may have a row from each.
CREATE VIEW click_link_day_sums AS
SELECT day, domain, code, clicks, bots, 1440 AS minutes, 15 AS slot_minutes,
       clicks_by_slot, bots_by_slot, referrers, countries, devices
FROM click_link_days
UNION ALL
SELECT day, domain, code, clicks, bots, 1440, 60,
       clicks_by_hour, bots_by_hour, referrers, countries, devices
FROM click_days;

CREATE VIEW click_link_minute_sums AS
SELECT hour AS start, domain, code, clicks, bots, 60 AS minutes, clicks_by_slot, bots_by_slot
FROM click_link_hours
UNION ALL
SELECT minute, domain, code, clicks, bots, 1, '', '' FROM click_minutes;

-- The days of click_days whose sums in click_group_days are missing or out of date. The service
-- works them off. A day may be listed many times, so that no writer waits for another.
CREATE TABLE click_days_to_group (
    id bigint GENERATED ALWAYS AS IDENTITY,
    day date NOT NULL,
    PRIMARY KEY (day, id)
);

-- A 1.0.0 service goes on counting until it is replaced. Its role may have no rights on new tables.
CREATE FUNCTION list_click_days_to_group() RETURNS trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    INSERT INTO click_days_to_group (day) SELECT DISTINCT day FROM written;
    RETURN NULL;
END
$$;

CREATE TRIGGER inserted AFTER INSERT ON click_days REFERENCING NEW TABLE AS written
EXECUTE FUNCTION list_click_days_to_group();
CREATE TRIGGER updated AFTER UPDATE ON click_days REFERENCING NEW TABLE AS written
EXECUTE FUNCTION list_click_days_to_group();

INSERT INTO click_days_to_group (day)
SELECT generate_series(min(day)::timestamp, max(day), '1 day') FROM click_days;

-- The groups that erased links have been in, until the service has deleted those that have no link.
CREATE TABLE click_erased_tags (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tag text NOT NULL,
    owner text COLLATE "C" NOT NULL,
    domain text COLLATE "C" NOT NULL,
    code text COLLATE "C" NOT NULL  -- of the erased link
);

-- How far each worker's batches are accounted for, as counted or as lost.
CREATE TABLE click_sequences (
    writer bigint PRIMARY KEY,
    sequence bigint NOT NULL,
    sealed_ms bigint NOT NULL,
    clicks bigint NOT NULL,
    seen_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE click_losses (
    place text PRIMARY KEY,
    clicks bigint NOT NULL DEFAULT 0,
    last_at timestamptz
);

INSERT INTO click_losses (place) VALUES ('redis'), ('kafka');
