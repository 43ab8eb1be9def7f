-- Click counts. Times and days are UTC. Keys start with the time, so that writes stay within a few
-- recent pages and retention deletes one range. Spare room in each page keeps updates off the indexes.

-- `clicks` includes `imported`, the total brought from another shortener, and `cdn_clicks`, those
-- read from CDN logs. An index on `clicks` would change with every click; `magnitude` seldom does.
-- The most clicked come first with ORDER BY magnitude DESC, clicks DESC.
CREATE TABLE click_totals (
    clicks bigint NOT NULL DEFAULT 0,
    bots bigint NOT NULL DEFAULT 0,
    imported bigint NOT NULL DEFAULT 0,
    cdn_clicks bigint NOT NULL DEFAULT 0,
    magnitude smallint NOT NULL GENERATED ALWAYS AS (floor(ln(clicks::float8 / 16 + 1))) STORED,
    domain text COLLATE "C" NOT NULL,
    code text COLLATE "C" NOT NULL,
    owner text COLLATE "C" NOT NULL,
    PRIMARY KEY (domain, code)
) WITH (fillfactor = 70);

CREATE INDEX click_totals_top ON click_totals (magnitude);
CREATE INDEX click_totals_top_by_owner ON click_totals (owner, magnitude);

CREATE TABLE click_minutes (
    minute timestamptz NOT NULL,
    clicks bigint NOT NULL,
    bots bigint NOT NULL,
    domain text COLLATE "C" NOT NULL,
    code text COLLATE "C" NOT NULL,
    PRIMARY KEY (minute, domain, code)
) WITH (fillfactor = 80, autovacuum_vacuum_scale_factor = 0.05);

-- The text columns after `code` are tallies: 'label=count' pairs with spaces between them.
CREATE TABLE click_days (
    clicks bigint NOT NULL,
    bots bigint NOT NULL,
    day date NOT NULL,
    domain text COLLATE "C" NOT NULL,
    code text COLLATE "C" NOT NULL,
    clicks_by_hour text NOT NULL,
    bots_by_hour text NOT NULL,
    referrers text NOT NULL,
    countries text NOT NULL,
    devices text NOT NULL,
    PRIMARY KEY (day, domain, code)
) WITH (fillfactor = 70);

-- Whoever adds to the counts holds this row's lock.
CREATE TABLE click_progress (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    complete_through_ms bigint NOT NULL DEFAULT 0,  -- every click before this is counted or lost
    ids_pruned_before_ms bigint NOT NULL DEFAULT 0,  -- an older batch may have been counted
    logs_through timestamptz,  -- the latest hit from a CDN log
    log_hits_pruned_before bigint NOT NULL DEFAULT 0,  -- Unix time; an older hit may have been counted
    next_round_at timestamptz NOT NULL DEFAULT '-infinity'
);

INSERT INTO click_progress DEFAULT VALUES;

-- The ids of the batches that have been counted.
CREATE TABLE click_batches (
    sealed_ms bigint NOT NULL,
    writer bigint NOT NULL,
    sequence bigint NOT NULL,
    PRIMARY KEY (sealed_ms, writer, sequence)
);

-- What each edge worker last reported, kept here because Redis may forget it.
CREATE TABLE click_writers (
    writer bigint PRIMARY KEY,
    sent_through_ms bigint NOT NULL,  -- the largest bigint once it has finished
    silent_ms bigint NOT NULL DEFAULT 0  -- counts only time in which Redis was being read
);

CREATE TABLE click_batches_set_aside (
    entry_id text PRIMARY KEY,
    set_aside_at timestamptz NOT NULL DEFAULT now(),
    reason text NOT NULL,
    batch bytea NOT NULL
);

-- The hits from CDN logs that have been counted: a row for each second and importing transaction,
-- because a row for each hit would take ten times the room.
CREATE TABLE click_log_hits (
    unix_time bigint NOT NULL,
    imported_at timestamptz NOT NULL DEFAULT now(),
    fingerprints bigint[] NOT NULL
);

CREATE INDEX click_log_hits_by_time ON click_log_hits (unix_time);
CREATE INDEX click_log_hits_by_import ON click_log_hits (imported_at);
