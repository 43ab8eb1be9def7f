#include <boost/iostreams/device/array.hpp>
#include <boost/iostreams/filter/gzip.hpp>
#include <boost/iostreams/stream.hpp>

#include "create-service/api/routes/routes.hpp"
#include "create-service/base/json.hpp"
#include "create-service/clicks/log_import.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kMaxPushedLogBytes = 16 << 20;
constexpr std::size_t kMaxUnpackedLogBytes = 64 << 20;

// Damage shows only at the end of gzip data, so all of it is unpacked before a line is counted.
std::string gunzipped_log(std::string_view body) try {
  boost::iostreams::stream<boost::iostreams::array_source> packed(body.data(), body.size());
  boost::iostreams::gzip_decompressor gzip;
  std::string text;
  std::string block(64 << 10, '\0');
  for (std::streamsize size = 0; (size = gzip.read(packed, block.data(), std::ssize(block))) > 0;) {
    text.append(block.data(), static_cast<std::size_t>(size));
    if (text.size() > kMaxUnpackedLogBytes) {
      throw Problem(413, "the body is over 64 MiB once it is unpacked; send smaller batches");
    }
  }
  return text;
} catch (const boost::iostreams::gzip_error&) {
  throw Problem(400, "the body is cut short, or has damaged gzip data");
}

class LogInMemory final : public ByteSource {
 public:
  explicit LogInMemory(std::string_view text) : unread_(text) {}

  std::size_t read(std::span<char> buffer) override {
    const std::size_t size = unread_.copy(buffer.data(), buffer.size());
    unread_.remove_prefix(size);
    return size;
  }

 private:
  std::string_view unread_;
};

// Bad lines get a 200 too. A sender repeats a batch that is refused, and would never get past them.
Response post_click_logs(const ClickStats& clicks, const Request& request) {
  request.allow_query({"domain"});
  // Not every sender says so in Content-Encoding.
  const bool is_gzipped = request.body.starts_with("\x1F\x8B");
  const std::string unpacked = is_gzipped ? gunzipped_log(request.body) : "";
  LogInMemory log(is_gzipped ? unpacked : request.body);
  LogImport import{clicks.settings, clicks.database, clicks.domains, request.caller,
                   request.query_text("domain")};
  import.read(log);
  note_pushed_log(clicks.database, request.caller, import.report);
  return json_response(log_report_json(import.report));
}

// Fastly sends logs only to a host that names its service here, or "*" for any. Its requests need
// an API key all the same.
Response answer_fastly_challenge(const Request& /*request*/) {
  return {.content_type = "text/plain", .body = "*\n"};
}

}  // namespace

std::vector<Route> click_log_routes(const ClickStats& clicks) {
  return {{.method = "POST",
           .path = "/api/clicks/logs",
           .handler = on_worker(post_click_logs, clicks),
           .lane = Lane::kBulk,  // even a small body may unpack to the limit
           .scope = Scope::kLogs,
           .max_body_bytes = kMaxPushedLogBytes},
          {"GET", "/.well-known/fastly/logging/challenge", on_worker(answer_fastly_challenge),
           Access::kPublic}};
}

}  // namespace edgelink
