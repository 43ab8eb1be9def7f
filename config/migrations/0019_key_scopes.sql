-- Every API key lists its scopes.

-- step
ALTER TABLE api_keys ALTER scopes SET DEFAULT '{read,create,edit,disable}';

-- step: repeat
-- These keys were given out before links could be edited, so only an admin's gains that right.
UPDATE api_keys
SET scopes = CASE WHEN admin THEN '{read,create,edit,disable}' ELSE '{read,create,disable}' END::text[]
WHERE id IN (SELECT id FROM api_keys WHERE scopes IS NULL LIMIT 5000);
