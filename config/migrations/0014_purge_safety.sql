-- Purges that survive a wrong clock, edits that are purged like takedowns, and a record of losses.

-- A row for each CDN.
CREATE TABLE purge_clocks (
    consumer text COLLATE "C" PRIMARY KEY,
    -- The latest time at which its queue was written. If that lies in the future, the clock has
    -- been set back since, and so the queue's due times are too late.
    written_at timestamptz NOT NULL DEFAULT now(),
    -- When the change at its cursor was logged. The seq does not always tell: seqs never fall, so
    -- they stay ahead of the clock once that has been fast.
    reached_at timestamptz
) WITH (fillfactor = 10);

-- Whether a purge goes ahead of the rest. An edit is logged as a restore, but unlike a restore it
-- leaves a CDN redirecting to the wrong place.
CREATE FUNCTION purge_is_urgent(kind link_change_kind, domain text, code text)
RETURNS boolean LANGUAGE sql STABLE
RETURN CASE WHEN kind = 'restore'
            THEN EXISTS (SELECT FROM links WHERE links.domain = $2 AND links.code = $3
                                             AND edited_at IS NOT NULL)
            ELSE kind IN ('disable', 'purge') END;

-- What the service has given up on, for `edgelink doctor`. A row lasts a day after its last loss.
CREATE TABLE losses (
    kind text COLLATE "C" NOT NULL,
    subject text COLLATE "C" NOT NULL,
    amount bigint NOT NULL,
    lost_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (kind, subject)
);

-- A service may connect as a role that was granted the tables of release 1.0.0. Such a role gets the
-- same rights on the tables and views that are made in this transaction, and on the code counter,
-- which any write may now move.
DO $$
DECLARE
    writer text;
    made text;
BEGIN
    FOR writer IN
        SELECT CASE WHEN grantee = 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
        FROM pg_class, aclexplode(relacl)
        WHERE oid = 'links'::regclass AND privilege_type = 'INSERT' AND grantee <> relowner
    LOOP
        FOR made IN
            SELECT typrelid::regclass FROM pg_type
            WHERE xmin = pg_current_xact_id()::xid AND typrelid <> 0
        LOOP
            EXECUTE format('GRANT SELECT, INSERT, UPDATE, DELETE ON %s TO %s', made, writer);
        END LOOP;
        EXECUTE 'GRANT USAGE, UPDATE ON code_counter TO ' || writer;
    END LOOP;
END
$$;
