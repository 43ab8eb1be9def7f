-- A key has 190 random bits, so a plain SHA-256 of it is as hard to reverse as a slow hash.
CREATE TABLE api_keys (
    id text COLLATE "C" PRIMARY KEY,
    hash bytea NOT NULL UNIQUE,
    owner text COLLATE "C" NOT NULL,
    admin boolean NOT NULL DEFAULT false,
    rate text,  -- '100/h' or 'unlimited'; NULL for the default limit
    created_at timestamptz NOT NULL DEFAULT now(),
    revoked_at timestamptz
);
