-- `import --update` may edit a link that came from another system, but never one that was made here
-- and happens to have the same code.
ALTER TABLE links ADD imported boolean NOT NULL DEFAULT false;
