#include "tests/system/soak/traffic.hpp"

#include <algorithm>
#include <utility>

#include "common/text.hpp"
#include "tests/harness/text.hpp"

namespace edgelink::test {
namespace {

// Many, because each waits for its answer, and an outage must not thin the traffic out.
constexpr std::size_t kVisitorsPerEdge = 8;
// Far more than an edge's allowance for unknown codes, so that most new links meet its filter.
constexpr double kScansPerSecond = 8;
constexpr std::size_t kGuessesPerScan = 10;
constexpr std::size_t kWriters = 4;
constexpr double kWritesPerSecond = 24;
constexpr std::size_t kWriteAttempts = 3;
constexpr std::size_t kPopularLinks = 50;
constexpr std::size_t kRecentLinks = 20;
constexpr double kCoarseClockSeconds = 0.05;

long private_memory_kib(pid_t process) {
  const std::string status = read_file("/proc/" + std::to_string(process) + "/status");
  const std::size_t at = status.find("RssAnon:");
  return at == std::string::npos ? 0 : std::stol(status.substr(at + 8));
}

}  // namespace

Traffic::Traffic(Deployment& deployment, std::uint64_t seed)
    : deployment_(deployment), seed_(seed), key_(deployment.services[0]->admin_key()) {
  survivors_.emplace_back("the service", deployment.services[0]->process().pid());
  for (const pid_t worker : deployment.edges[0]->worker_pids()) {
    survivors_.emplace_back("worker " + std::to_string(survivors_.size()), worker);
  }
}

void Traffic::start(double visits_per_second) {
  constexpr std::size_t kVisitors = kVisitorsPerEdge * Deployment::kEdges;
  for (std::size_t i = 0; i < kVisitors; ++i) {
    repeat(visits_per_second / kVisitors,
           [this, i](Random& random) { visit(pick_link(random), i % Deployment::kEdges); });
  }
  for (std::size_t i = 0; i < kWriters; ++i) {
    repeat(kWritesPerSecond / kWriters, [this, i](Random& random) {
      if (random() % 2 != 0) return create_link(random() % 2 == 0, i);
      // The most popular links stay, so that there are always cached ones to ask for.
      const std::size_t link = pick_link(random);
      if (link < kPopularLinks) return;
      random() % 2 == 0 ? disable_link(link, i) : edit_link(link, i);
    });
  }
  for (std::size_t edge = 0; edge < Deployment::kEdges; ++edge) {
    repeat(kScansPerSecond, [this, edge](Random& random) { scan(edge, random); });
  }
  repeat(0.5, [this](Random& random) { import_link(random() % 2 == 0); });
  repeat(20, [this](Random& random) { ask_for_proof(random); });
  repeat(5, [this](Random&) { read_edges(); });
  repeat(2, [this](Random&) { measure_memory(); });
}

void Traffic::repeat(double per_second, std::function<void(Random&)> step) {
  threads_.emplace_back(
      [per_second, step = std::move(step),
       random = Random(seed_ * 1000 + threads_.size())](const std::stop_token& stop) mutable {
        while (!stop.stop_requested()) {
          const Moment next =
              moment_now() + std::uniform_real_distribution(0.5, 1.5)(random) / per_second;
          step(random);
          std::this_thread::sleep_for(std::chrono::duration<double>(next - moment_now()));
        }
      });
}

// Popular links test availability; new and newly changed ones are where the races are.
std::size_t Traffic::pick_link(Random& random) {
  const std::lock_guard lock(mutex_);
  const auto recent = [&](const std::vector<std::size_t>& links) {
    return links[links.size() - 1 - random() % std::min(links.size(), kRecentLinks)];
  };
  const std::uint64_t kind = random() % 10;
  if (kind < 4) return created_[random() % std::min(created_.size(), kPopularLinks)];
  if (kind < 7) return recent(created_);
  if (kind < 8 && !changed_.empty()) return recent(changed_);
  return created_[random() % created_.size()];
}

Response Traffic::visit(std::size_t link, std::size_t edge) {
  std::unique_lock lock(mutex_);
  const std::string path = "/" + history_.links[link].code;
  lock.unlock();
  const Moment start = moment_now();
  Response response = deployment_.edges[edge]->get(path);
  const Moment end = moment_now();
  lock.lock();
  history_.visits.push_back({link, edge, start, end, response.status, response.location(),
                             response.source(),
                             parse_number<long>(response.header("X-Worker")).value_or(0)});
  return response;
}

void Traffic::scan(std::size_t edge, Random& random) {
  std::vector<std::string> paths(kGuessesPerScan, "/guess-");
  for (std::string& path : paths) {
    path += std::to_string(random());
  }
  const Moment start = moment_now();
  const std::vector<Response> answers = deployment_.edges[edge]->get_all(paths);
  const Moment end = moment_now();
  const std::lock_guard lock(mutex_);
  for (const Response& answer : answers) {
    history_.guesses.push_back({0, edge, start, end, answer.status, {}, answer.source()});
  }
}

// By the command, or by SQL with a change that lists no codes.
void Traffic::import_link(bool lists_code) {
  std::unique_lock lock(mutex_);
  const std::size_t link = history_.links.size();
  const std::string code = "soak-" + std::to_string(link);
  const std::string target = "https://example.com/" + code;
  history_.links.push_back({.code = code, .target = target, .create = {.sent = moment_now()}});
  lock.unlock();
  const std::string conninfo = deployment_.service_conninfo(0);
  try {
    if (lists_code) {
      run_ok({program_path(), "import", "-"},
             {.environment = {{"EDGELINK_POSTGRES", conninfo},
                              {"EDGELINK_BASE_URL", "https://s.example"}},
              .input = "code,url\n" + code + "," + target + "\n"});
    } else {
      SqlSession(conninfo + " target_session_attrs=read-write")
          .sql("INSERT INTO links (code, url) VALUES ('" + code + "', '" + target + "');" +
               R"(SELECT log_link_changes('{import}', '{""}', '{""}'))");
    }
  } catch (const std::runtime_error&) {
    return;  // a fault left it in doubt
  }
  acknowledge_create(link, code);
}

// The link is visited at once, before an edge's regular poll can have told its filter.
void Traffic::acknowledge_create(std::size_t link, const std::string& code) {
  std::unique_lock lock(mutex_);
  history_.links[link].code = code;
  history_.links[link].create.acknowledged = moment_now();
  created_.push_back(link);
  lock.unlock();
  visit(link, (link + 1) % Deployment::kEdges);
}

// Retries on the other service, as a client would.
Response Traffic::write(Request request, std::size_t first_service) {
  request.headers.emplace_back("Authorization", "Bearer " + key_);
  Response response;
  for (std::size_t attempt = 0; attempt < kWriteAttempts; ++attempt) {
    response = fetch(deployment_.services[(first_service + attempt) % Deployment::kServices]->url(),
                     request);
    if (response.status != 0 && response.status < 500) break;
  }
  return response;
}

void Traffic::create_link(bool alias, std::size_t first_service) {
  std::unique_lock lock(mutex_);
  const std::size_t link = history_.links.size();
  const std::string name = "soak-" + std::to_string(link);
  Json body{{"url", "https://example.com/" + name + "/" + std::string(link * 37 % 300, 'x')}};
  if (alias) body["alias"] = name;
  history_.links.push_back({alias ? name : "", body["url"], alias});
  lock.unlock();
  if (alias) visit(link, link % Deployment::kEdges);  // leaves a 404 for the create to clear
  const Moment sent = moment_now();
  const Response response =
      write({.method = "POST",
             .path = "/api/links",
             .headers = {{"Content-Type", "application/json"}, {"Idempotency-Key", name}},
             .body = body.dump()},
            first_service);
  lock.lock();
  history_.links[link].create.sent = sent;
  lock.unlock();
  if (response.status == 201) acknowledge_create(link, response.json()["code"]);
}

void Traffic::disable_link(std::size_t link, std::size_t first_service) {
  std::unique_lock lock(mutex_);
  SoakLink& chosen = history_.links[link];
  if (chosen.disable.acknowledged != kNever) return;
  chosen.disable.sent = std::min(chosen.disable.sent, moment_now());
  const std::string path = "/api/links/" + chosen.code;
  lock.unlock();
  if (write({.method = "DELETE", .path = path}, first_service).status != 204) return;
  lock.lock();
  chosen.disable.acknowledged = std::min(chosen.disable.acknowledged, moment_now());
  changed_.push_back(link);
}

void Traffic::edit_link(std::size_t link, std::size_t first_service) {
  std::unique_lock lock(mutex_);
  SoakLink& chosen = history_.links[link];
  const std::string path = "/api/links/" + chosen.code;
  lock.unlock();
  const Response current = write({.path = path}, first_service);
  if (current.status != 200) return;
  const int revision = current.json()["revision"].get<int>() + 1;
  lock.lock();
  const std::size_t edit = chosen.edits.size();
  chosen.edits.push_back({{.sent = moment_now()}, revision});
  lock.unlock();
  const Response response = write(
      {.method = "PATCH",
       .path = path,
       .headers = {{"Content-Type", "application/json"}, {"If-Match", current.header("ETag")}},
       .body = Json{{"url", edited_target(chosen, revision)}}.dump()},
      first_service);
  if (response.status != 200) return;
  lock.lock();
  chosen.edits[edit].acknowledged = moment_now();
  changed_.push_back(link);
}

// Every edge is visited straight after a complete one.
void Traffic::ask_for_proof(Random& random) {
  std::unique_lock lock(mutex_);
  if (changed_.empty()) return;
  const std::size_t link =
      changed_[changed_.size() - 1 - random() % std::min<std::size_t>(changed_.size(), 3)];
  const std::string path = "/api/links/" + history_.links[link].code + "/takedown";
  lock.unlock();
  const Response response = write({.path = path}, random() % Deployment::kServices);
  if (response.status != 200 || response.json()["complete"] != true) return;
  const Json database = response.json()["database"];
  lock.lock();
  history_.links[link].proofs.push_back(
      {moment_now(), database["state"] == "disabled", database["revision"]});
  lock.unlock();
  for (std::size_t edge = 0; edge < Deployment::kEdges; ++edge) {
    visit(link, edge);
  }
}

void Traffic::read_edges() {
  for (std::size_t edge = 0; edge < Deployment::kEdges; ++edge) {
    const Moment start = moment_now();
    const std::string metrics = deployment_.edges[edge]->metrics();
    const Moment end = moment_now();
    if (metric_value(metrics, "edgelink_zone_ready") != 1) continue;
    const double lag = metric_value(metrics, "edgelink_log_lag_seconds");
    const std::lock_guard lock(mutex_);
    history_.readings.push_back({edge, start, end, start - lag - kCoarseClockSeconds,
                                 metric_value(metrics, "edgelink_zone_shard_resets_total")});
  }
}

void Traffic::measure_memory() {
  const std::lock_guard lock(mutex_);
  for (const auto& [name, process] : survivors_) {
    history_.memory[name].push_back(private_memory_kib(process));
  }
}

}  // namespace edgelink::test
