#pragma once

#include <cstdint>
#include <string>

#include "create-service/abuse/blocklist.hpp"
#include "create-service/base/files/input_stream.hpp"

namespace edgelink {

struct SkippedLines {
  std::uint64_t count = 0;
  std::uint64_t mistakes = 0;  // all but the sound rules that only an ad blocker can apply
  std::string first;           // the first mistake, if there is one: "line 7 is not a domain name"
};

// Hands over each entry of a file. Each line shows its own format: a domain, a URL, an ad blocker's
// rule, a hosts file's line or a row of CSV. One that may mean less than an entry would is skipped.
// Throws InputError if the file cannot be read, has too many entries, or is mostly something else.
SkippedLines read_blocklist(ByteSource& file, const OnBlocklistEntry& on_entry);

// The same for one line. Returns why it cannot be used, or nullptr.
const char* read_blocklist_line(std::string_view line, const OnBlocklistEntry& on_entry);

}  // namespace edgelink
