#include <array>
#include <charconv>
#include <span>
#include <string>

#include "nginx-module/http/module.hpp"
#include "nginx-module/http/response.hpp"
#include "nginx-module/http/worker.hpp"

namespace edgelink {
namespace {

std::string decimal(double value) {
  std::array<char, 64> text{};
  return {text.data(),
          std::to_chars(text.begin(), text.end(), value, std::chars_format::fixed).ptr};
}

double seconds(std::uint64_t milliseconds) {
  return static_cast<double>(milliseconds) / 1000;
}

std::string label(std::string_view name, std::string_view value) {
  return std::string(name) + "=\"" + std::string(value) + '"';
}

// Prometheus's text format. Samples belong to the family that was begun last.
class Exposition {
 public:
  Exposition& family(std::string_view name, std::string_view type, std::string_view help) {
    name_ = name;
    text_.append("# HELP ").append(name).append(" ").append(help).append("\n");
    text_.append("# TYPE ").append(name).append(" ").append(type).append("\n");
    return *this;
  }

  template <typename Number>
  void sample(Number value, const std::string& labels = {}, std::string_view suffix = {}) {
    text_.append(name_).append(suffix).append(labels.empty() ? "" : '{' + labels + '}');
    text_.append(" ").append(decimal(static_cast<double>(value))).append("\n");
  }

  // A sample for each status, of which the current one is 1.
  void status(std::span<const std::string_view> names, std::size_t current) {
    for (std::size_t index = 0; index < names.size(); ++index) {
      sample(index == current, label("status", names[index]));
    }
  }

  const std::string& text() const { return text_; }

 private:
  std::string_view name_;
  std::string text_;
};

void expose_answers(Exposition& out, const ZoneCounters& counters) {
  out.family("edgelink_answers_total", "counter", "Answers, by status and source.");
  for (std::size_t source = 0; source < kSourceNames.size(); ++source) {
    for (std::size_t i = 0; i < kAnswerStatuses.size(); ++i) {
      const auto count = [&](auto& worker) { return worker.answers[source].by_status[i].value(); };
      const std::string status = label("status", std::to_string(kAnswerStatuses[i]));
      out.sample(total(counters, count), status + ',' + label("source", kSourceNames[source]));
    }
  }
}

void expose_latency(Exposition& out, const ZoneCounters& counters) {
  out.family("edgelink_answer_duration_seconds", "histogram",
             "Time from a request's first byte to its answer, in whole milliseconds, by source.");
  for (std::size_t source = 0; source < kSourceNames.size(); ++source) {
    const std::string source_label = label("source", kSourceNames[source]);
    std::uint64_t count = 0;
    for (std::size_t bucket = 0; bucket <= kLatencyBoundsMs.size(); ++bucket) {
      count += total(counters, [&](const auto& worker) {
        return worker.answers[source].by_latency[bucket].value();
      });
      const std::string bound =
          bucket < kLatencyBoundsMs.size() ? decimal(seconds(kLatencyBoundsMs[bucket])) : "+Inf";
      out.sample(count, source_label + ',' + label("le", bound), "_bucket");
    }
    const auto total_ms = [&](auto& worker) { return worker.answers[source].total_ms.value(); };
    out.sample(seconds(total(counters, total_ms)), source_label, "_sum");
    out.sample(count, source_label, "_count");
  }
}

void expose_backends(Exposition& out, const ZoneCounters& counters, std::int64_t steady_ms) {
  using Backend = WorkerCounters::Backend;
  const auto by_tier = [&](auto pick) {
    for (std::size_t tier = 0; tier < kTierNames.size(); ++tier) {
      out.sample(total(counters, [&](auto& worker) { return pick(worker.backends[tier]); }),
                 label("backend", kTierNames[tier]));
    }
  };
  out.family("edgelink_backend_lookups_total", "counter", "Codes asked of a backend.");
  by_tier([](const Backend& backend) { return backend.questions.value(); });
  out.family("edgelink_backend_skipped_total", "counter",
             "Codes not asked of a backend, as its breaker was open or its queue full.");
  by_tier([](const Backend& backend) { return backend.skipped.value(); });
  out.family("edgelink_backend_refused_answers_total", "counter",
             "Records not used because they were outdated, foreign or corrupt.");
  by_tier([](const Backend& backend) { return backend.refused_answers.value(); });
  out.family("edgelink_backend_errors_total", "counter",
             "Timeouts, failed connections and error replies.");
  by_tier([](const Backend& backend) { return backend.errors.value(); });
  out.family("edgelink_backend_breaker_open", "gauge", "Workers that cannot reach a backend.");
  by_tier([&](const Backend& backend) { return backend.open_until_ms > steady_ms ? 1U : 0U; });
}

void expose_counts(Exposition& out, const ZoneCounters& counters) {
  const auto counter = [&](std::string_view name, SharedCount WorkerCounters::* count,
                           std::string_view help) {
    out.family(name, "counter", help).sample(total_of(counters, count));
  };
  counter("edgelink_unknown_host_total", &WorkerCounters::unknown_hosts,
          "Requests for a host that is neither a short domain nor an alias.");
  counter("edgelink_lookups_total", &WorkerCounters::lookups, "Lookups begun behind the zone.");
  counter("edgelink_lookups_coalesced_total", &WorkerCounters::coalesced,
          "Requests that joined a lookup in flight.");
  counter("edgelink_lookups_refreshed_total", &WorkerCounters::refreshes,
          "Lookups begun for a link that was about to lapse.");
  counter("edgelink_log_changes_applied_total", &WorkerCounters::changes_applied,
          "Entries of the change log applied to the zone.");
  counter("edgelink_zone_resets_total", &WorkerCounters::zone_resets,
          "Times the zone was emptied for lost commits or another database.");
  counter("edgelink_clicks_dropped_total", &WorkerCounters::clicks_dropped,
          "Clicks given up because Redis did not take them in time, or their worker died.");
  counter("edgelink_clicks_without_breakdown_total", &WorkerCounters::clicks_without_breakdown,
          "Clicks that lost their referrer, device and country to save memory.");
}

void expose_zone(Exposition& out, Zone& zone, std::int64_t steady_ms) {
  const CacheStats stats = zone.cache().stats();
  out.family("edgelink_zone_entries", "gauge", "Entries in the zone, by kind.");
  out.sample(stats.links, label("kind", "link"));
  out.sample(stats.missing, label("kind", "not_found"));
  out.family("edgelink_zone_used_bytes", "gauge", "Bytes that links take in the zone.")
      .sample(stats.used_bytes);
  out.family("edgelink_zone_capacity_bytes", "gauge", "Bytes that links can take in the zone.")
      .sample(stats.capacity_bytes);
  out.family("edgelink_zone_evictions_total", "counter", "Links evicted to make room.")
      .sample(stats.evictions);
  out.family("edgelink_zone_shard_resets_total", "counter",
             "Shards emptied because a worker died holding their lock.")
      .sample(stats.shard_resets);
  out.family("edgelink_zone_ready", "gauge", "1 once the zone has loaded the revocations.")
      .sample(zone.log().is_ready());
  out.family("edgelink_log_lag_seconds", "gauge",
             "Time since the zone last had all of the primary's changes.")
      .sample(seconds(std::max<std::int64_t>(zone.log().lag_ms(steady_ms), 0)));
}

void expose_preload(Exposition& out, Worker& worker) {
  const Preload preload(worker.zone);
  out.family("edgelink_zone_complete", "gauge", "1 while the zone holds every link.")
      .sample(preload.keeps_up(worker.loop.clock.steady_ms() - worker.backends.patience_ms()));
  out.family("edgelink_preload_status", "gauge",
             "1 for what the preload is: off, loading, complete or full.")
      .status(Preload::kStatusNames, index_of(preload.status()));
  out.family("edgelink_zone_bytes_per_link", "gauge",
             "What edgelink_zone must allow for each link, if all are like those in it.")
      .sample(preload.bytes_per_link());
  out.family("edgelink_state_bytes", "gauge",
             "Size of the state on disk; 0 while none is being kept.")
      .sample(worker.zone.saved().bytes.load());
}

void expose_known_codes(Exposition& out, const KnownCodes& known) {
  out.family("edgelink_known_codes_status", "gauge",
             "1 for what the filter of known codes is: off, loading, overfull or ready.")
      .status(KnownCodes::kStatusNames, index_of(known.status()));
  out.family("edgelink_known_codes", "gauge", "Codes in the filter, roughly.")
      .sample(known.codes());
  out.family("edgelink_known_codes_capacity", "gauge",
             "Codes that the filter can hold while it passes under 1% of guesses.")
      .sample(known.capacity());
  out.family("edgelink_known_codes_waits_total", "counter",
             "Requests that waited for a poll, as the filter lacked their code.")
      .sample(known.last_ticket());
}

}  // namespace

ngx_int_t handle_metrics_request(ngx_http_request_t* r) noexcept {
  if ((r->method & (NGX_HTTP_GET | NGX_HTTP_HEAD)) == 0) return NGX_HTTP_NOT_ALLOWED;
  return run_handler(r, [r] {
    Worker& worker = Worker::current();
    const ZoneCounters& counters = worker.zone.counters();
    const std::int64_t now = worker.loop.clock.steady_ms();
    Exposition out;
    expose_answers(out, counters);
    expose_latency(out, counters);
    expose_backends(out, counters, now);
    expose_counts(out, counters);
    expose_zone(out, worker.zone, now);
    expose_preload(out, worker);
    expose_known_codes(out, worker.zone.known_codes());
    add_header(r, "Cache-Control", "no-store");
    return send_body(r, NGX_HTTP_OK, "text/plain; version=0.0.4; charset=utf-8",
                     copy_to_pool(r->pool, out.text()));
  });
}

}  // namespace edgelink
