#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "create-service/base/files/input_stream.hpp"
#include "create-service/base/json_fwd.hpp"
#include "create-service/clicks/counting.hpp"
#include "create-service/keys/caller.hpp"
#include "create-service/links/domains/domains.hpp"

namespace edgelink {

struct LogReport {
  std::int64_t requests = 0;
  AddedClicks added;
  std::int64_t imported_before = 0;
  std::int64_t too_old = 0;  // from a time whose imported hits are no longer remembered
  std::map<std::string, std::int64_t> left_out;  // by reason
  std::int64_t unreadable = 0;
  std::vector<std::string> faults;  // of the first unreadable lines: "line 7 has no field RayID"
};

Json log_report_json(const LogReport& report);

// Counts the cache hits in one CDN log, whether it is a file or was pushed. Each counts at most
// once, whichever other logs hold it too.
struct LogImport {
  // Tells `on_line` the number of each line. If it throws, `report` has what was counted till then.
  void read(ByteSource& log, const std::function<void(std::uint64_t)>& on_line = {});

  const Settings& settings;
  Database& database;
  const Domains& domains;
  Caller caller;                      // hits on domains that it may not use are left out
  std::optional<std::string> domain;  // if set, every request is taken to be for this short domain
  LogReport report{};
};

// A sender is an API key with the scope `logs`. It is expected to push CDN logs from when it is
// made until it is revoked or expires.
void note_pushed_log(Database& database, const Caller& sender, const LogReport& report);

struct LogSender {
  std::string key_id;
  Duration silence;
  std::string last_fault;  // of an unreadable line in the last hour; else empty
  bool has_pushed = false;
};

// The longest silent first.
std::vector<LogSender> log_senders(Database& database);

}  // namespace edgelink
