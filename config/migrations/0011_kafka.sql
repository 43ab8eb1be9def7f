-- Clicks that have been counted, and that Kafka has not yet confirmed. `rows` is encoded as in a
-- click batch. A message's id is `name` and its position there. `id` would not do, because a restored
-- database gives the same numbers out again.
CREATE TABLE click_outbox (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name uuid NOT NULL DEFAULT gen_random_uuid(),
    queued_at timestamptz NOT NULL DEFAULT now(),
    leased_until timestamptz NOT NULL DEFAULT '-infinity',  -- to the instance that is sending it
    clicks bigint NOT NULL,  -- bots included
    rows bytea NOT NULL
);

ALTER TABLE click_outbox ALTER rows SET STORAGE EXTERNAL;

-- Instances that publish keep this ahead, so that one without their settings fills the outbox too.
ALTER TABLE click_progress ADD publishing_until timestamptz NOT NULL DEFAULT '-infinity';
