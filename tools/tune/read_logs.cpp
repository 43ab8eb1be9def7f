#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "common/text.hpp"
#include "create-service/base/files/input_stream.hpp"
#include "create-service/base/files/progress.hpp"
#include "tools/tune/access_log.hpp"
#include "tools/tune/analysis.hpp"

namespace edgelink::tune {
namespace {

struct OpenLog {
  OpenLog(const std::string& path, const std::string& prefix)
      : input(path), lines(input), parser(prefix) {}

  // Moves `request` to the next line that parses. False at the end.
  bool advance(LineCounts& counts) {
    while (const auto line = lines.next()) {
      if (trimmed(line->text).empty()) continue;
      ++counts.total;
      if (const auto parsed = line->too_long ? std::nullopt : parser.parse(line->text)) {
        request = *parsed;
        return true;
      }
      if (counts.unparsed++ == 0) {
        counts.first_unparsed = fmt::format("{}:{}", input.name(), line->number);
      }
    }
    return false;
  }

  InputStream input;
  LineReader lines;
  AccessLogParser parser;
  LoggedRequest request;
};

std::optional<std::uint64_t> total_bytes(const std::deque<OpenLog>& logs) {
  std::uint64_t total = 0;
  for (const OpenLog& log : logs) {
    if (!log.input.total_bytes()) return std::nullopt;
    total += *log.input.total_bytes();
  }
  return total;
}

LineCounts replay_merged(std::deque<OpenLog>& logs, Analysis& analysis) {
  LineCounts counts;
  std::vector<OpenLog*> heap;
  for (OpenLog& log : logs) {
    if (log.advance(counts)) heap.push_back(&log);
  }
  const auto later = [](const OpenLog* a, const OpenLog* b) {
    return a->request.time_ms > b->request.time_ms;
  };
  std::make_heap(heap.begin(), heap.end(), later);

  Progress progress("lines", total_bytes(logs));
  for (std::uint64_t replayed = 0; !heap.empty(); ++replayed) {
    std::pop_heap(heap.begin(), heap.end(), later);
    analysis.add(heap.back()->request);
    if (heap.back()->advance(counts)) {
      std::push_heap(heap.begin(), heap.end(), later);
    } else {
      heap.pop_back();
    }
    if (replayed % 1024 != 0) continue;
    std::uint64_t bytes = 0;
    for (const OpenLog& log : logs) {
      bytes += log.input.bytes_read();
    }
    progress.update(bytes, counts.total);
  }
  return counts;
}

std::string why_nothing_was_found(const LineCounts& lines, const std::string& prefix) {
  if (lines.total == 0) return "the log is empty";
  if (lines.unparsed == lines.total) {
    return fmt::format(
        "none of the {} lines is in NGINX's combined log format (the first is {}); it must be "
        "plain or gzipped UTF-8 text",
        with_thousands(lines.total), lines.first_unparsed);
  }
  return fmt::format(
      "none of the {} lines is a GET or HEAD of a code under {} that was answered with a redirect, "
      "404 or 410; if the edge's location is another, give --prefix",
      with_thousands(lines.total), prefix);
}

}  // namespace

Findings analyse_logs(const std::vector<std::string>& paths, const std::string& prefix,
                      const Assumptions& assumptions) {
  std::deque<OpenLog> logs;
  for (const std::string& path : paths) {
    logs.emplace_back(path, prefix);
  }
  Analysis analysis(assumptions);
  const LineCounts lines = replay_merged(logs, analysis);
  Findings findings = analysis.findings();
  if (findings.code_requests() == 0) throw InputError(why_nothing_was_found(lines, prefix));
  findings.lines = lines;
  for (const OpenLog& log : logs) {
    findings.log_names.push_back(log.input.name());
  }
  return findings;
}

}  // namespace edgelink::tune
