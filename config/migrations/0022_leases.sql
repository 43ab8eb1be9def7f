-- One table for all the work at which instances take turns.

-- step
CREATE TABLE leases (
    name text COLLATE "C" PRIMARY KEY,
    holder text,  -- NULL while the work rests
    taken_at timestamptz NOT NULL,
    held_until timestamptz NOT NULL
) WITH (fillfactor = 10);

-- If the clock is set back, a lease would last that much longer. So one that seems to have been
-- taken in the future is void.
CREATE FUNCTION is_held(lease leases) RETURNS boolean LANGUAGE sql
RETURN clock_timestamp() BETWEEN lease.taken_at AND lease.held_until;
