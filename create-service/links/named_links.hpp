#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/link_key.hpp"
#include "create-service/postgres/postgres.hpp"

namespace edgelink {

// Parts of statements on the links that $1 and $2 name, as arrays of domains and of codes.

// The keys in the first two columns. They point into `rows`.
std::vector<LinkKey> keys_in(const Result& rows);

// Goes ahead of a change to many links, so that two cannot deadlock. Its parameters are $1 and $2.
Statement lock_links(const std::vector<LinkKey>& keys);

// An UPDATE of those that meet `condition`, which raises their revisions and returns their keys.
std::string update_named_links(std::string_view assignments, std::string_view condition);

}  // namespace edgelink
