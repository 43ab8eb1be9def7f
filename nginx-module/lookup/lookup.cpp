// Replaced by the lookup.
