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

-- Citus cannot plan a statement that locks the queue and reads distributed tables too. It does not
-- look into functions of this language, so the queue's statements read links through these two.
CREATE FUNCTION links_revoked_since(since timestamptz)
RETURNS TABLE (domain text, code text, kind link_change_kind, logged_at timestamptz)
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY SELECT item.domain, item.code, action, done_at FROM link_history AS item
                 WHERE done_at >= since;
    RETURN QUERY SELECT link.domain, link.code, 'disable'::link_change_kind, disabled_at
                 FROM links AS link WHERE disabled_at >= since;
END
$$;

CREATE FUNCTION link_has_history(its_domain text, its_code text) RETURNS boolean
LANGUAGE plpgsql STABLE SET enable_seqscan = off AS $$
BEGIN
    PERFORM 1 FROM link_history WHERE domain = its_domain AND code = its_code LIMIT 1;
    RETURN FOUND;
END
$$;

-- What the service has given up on, for `edgelink doctor`. A row lasts a day after its last loss.
CREATE TABLE losses (
    kind text COLLATE "C" NOT NULL,
    subject text COLLATE "C" NOT NULL,
    amount bigint NOT NULL,
    lost_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (kind, subject)
);
