#include "create-service/abuse/web_risk.hpp"

#include <array>
#include <future>

#include "common/text.hpp"
#include "create-service/abuse/blocklists.hpp"
#include "create-service/base/json.hpp"
#include "create-service/base/log.hpp"
#include "create-service/base/metrics.hpp"
#include "create-service/base/settings.hpp"
#include "create-service/base/urls/target_url.hpp"

namespace edgelink {
namespace {

Counter web_risk_lookups{"edgelink_web_risk_lookups_total",
                         "Web Risk lookups, by result: clean, threat, rejected or unavailable.",
                         {"result"}};

constexpr std::size_t kParallelLookups = 16;
constexpr std::size_t kShortTargetBytes = 1000;
constexpr int kTimeoutsPerBatch = 10;
constexpr std::chrono::seconds kPauseAfterFailure{1};
constexpr std::array<std::string_view, 4> kResultNames = {"clean", "threat", "rejected",
                                                          "unavailable"};

// Throws HttpError for anything but Web Risk's own answer, which a proxy's page must not pass for.
Reputation reputation_in(const HttpReply& reply) {
  // Google answers 400 for a bad key too.
  if (reply.status == 401 || reply.status == 403 ||
      (reply.status == 400 && reply.body.find("API_KEY_") != std::string::npos)) {
    throw HttpError("it refuses web_risk.api_key");
  }
  if (reply.status == 400 || reply.status == 413 || reply.status == 414) {
    log_warning("Web Risk cannot read a target", {{"status", reply.status}});
    return {Reputation::Kind::kRejected};
  }
  if (reply.status != 200) throw HttpError("status " + std::to_string(reply.status));
  try {
    const Json body = parse_json(reply.body);
    if (body.is_object() && body.empty()) return {Reputation::Kind::kClean};
    Reputation reputation{Reputation::Kind::kThreat};
    for (const Json& type : body.at("threat").at("threatTypes")) {
      if (reputation.threats.size() > 100) break;
      if (!reputation.threats.empty()) reputation.threats += ", ";
      reputation.threats += percent_encoded(type.get<std::string>().substr(0, 50));
    }
    if (reputation.threats.empty()) reputation.kind = Reputation::Kind::kClean;
    return reputation;
  } catch (const std::exception&) {
    throw HttpError("the reply is not Web Risk's");
  }
}

// A target's beginning, which lists of hosts and folders match just as well.
std::string_view without_padding(std::string_view target) {
  target = target.substr(0, target.find_first_of("?#"));
  if (target.size() <= kShortTargetBytes) return target;
  return target.substr(0, target.rfind('/', kShortTargetBytes) + 1);
}

}  // namespace

WebRisk::WebRisk(const Settings& settings, const Blocklists& blocklists, Redis* redis)
    : blocklists_(blocklists),
      api_key_(settings.text("web_risk.api_key")),
      timeout_(settings.duration("web_risk.timeout")),
      rate_(settings.rate("web_risk.lookups")),
      counters_(redis, settings.duration("abuse.redis_timeout")) {
  if (const char* fault = normalise_target(settings.text("web_risk.url"), url_prefix_)) {
    settings.refuse("web_risk.url", fault);
  }
  if (!url_prefix_.ends_with('/')) url_prefix_ += '/';
  url_prefix_ += "v1/uris:search?";
  if (settings.text_list("web_risk.threat_types").empty()) {
    settings.refuse("web_risk.threat_types", "must name at least one type");
  }
  for (const std::string& type : settings.text_list("web_risk.threat_types")) {
    url_prefix_ += "threatTypes=" + type + "&";
  }
  url_prefix_ += "uri=";
}

Reputation WebRisk::ask(std::string_view target, Purpose purpose) {
  if (Clock::now() < resume_at_.load()) return {};
  const Rate limit{purpose == Purpose::kCreate ? rate_.count : (rate_.count + 1) / 2, rate_.window};
  std::vector<Quota> quotas{{"web_risk", "lookups", limit}};
  if (!limit.is_unlimited() && !counters_.take(quotas, 1)) {
    if (purpose == Purpose::kCreate) log_warning("creates have used up web_risk.lookups");
    return {};
  }
  try {
    // The key goes in a header, since proxies log URLs. No server ever sees a fragment.
    return reputation_in(http_.send({.url = url_prefix_ + percent_encoded(take_until(target, '#')),
                                     .headers = {{"X-Goog-Api-Key", api_key_}},
                                     .timeout = timeout_,
                                     .max_reply_bytes = 64 * 1024}));
  } catch (const HttpError& error) {
    resume_at_ = Clock::now() + kPauseAfterFailure;
    log_warning("Web Risk is unavailable", {{"cause", error.what()}});
    return {};
  }
}

std::vector<Reputation> WebRisk::look_up(const std::vector<std::string_view>& targets,
                                         Purpose purpose) {
  std::vector<Reputation> answers(targets.size());
  const Clock::time_point deadline = Clock::now() + kTimeoutsPerBatch * timeout_;
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t i = next++; i < targets.size(); i = next++) {
      if (!is_web_target(targets[i]) || blocklists_.is_allowed(split_target(targets[i]))) {
        answers[i].kind = Reputation::Kind::kClean;
        continue;
      }
      if (Clock::now() < deadline) answers[i] = ask(targets[i], purpose);
      // Padding a target until Web Risk rejects it must not hide it, so its start is looked up. A
      // clean start says nothing of the rest.
      if (const std::string_view start = without_padding(targets[i]);
          answers[i].kind == Reputation::Kind::kRejected && start != targets[i]) {
        const Reputation of_start = ask(start, purpose);
        if (of_start.kind != Reputation::Kind::kClean) answers[i] = of_start;
      }
      web_risk_lookups.add({kResultNames[static_cast<std::size_t>(answers[i].kind)]});
    }
  };
  std::vector<std::future<void>> others;
  for (std::size_t i = 1; i < std::min(kParallelLookups, targets.size()); ++i) {
    others.push_back(std::async(std::launch::async, work));
  }
  work();
  for (std::future<void>& other : others) {
    other.get();
  }
  return answers;
}

}  // namespace edgelink
