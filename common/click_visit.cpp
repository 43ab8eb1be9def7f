#include "common/click_visit.hpp"

#include <algorithm>

#include "common/hash.hpp"
#include "common/text.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kRememberedAgents = 8192;

// Crawlers, then chat and social previews, then fediverse servers, then monitors and scanners.
// An app's own name is no mark where its built-in browser sends that name too.
constexpr std::string_view kBuiltInBotMarks =
    "bot,crawl,spider,slurp,scrapy,archiver,+http,headlesschrome,phantomjs,lighthouse,"
    "googleother,google-,-google,feedfetcher,chatgpt-user,claude-user,perplexity-user,"
    "preview,unfurl,facebookexternalhit,facebookcatalog,meta-external,whatsapp/,slack-imgproxy,"
    "embedly,iframely,vkshare,cardyb,kakaotalk-scrap,line-poker,"
    "mastodon/,pleroma,akkoma,misskey/,summaly,friendica,gotosocial,lemmy/,pixelfed/,"
    "pingdom,statuscake,uptime-kuma,site24x7,blackbox exporter,blackbox-exporter,linkcheck,"
    "urlscan,virustotal";

constexpr std::array<char, 256> kHostCharacters = [] {
  std::array<char, 256> table{};
  for (const char c : std::string_view("abcdefghijklmnopqrstuvwxyz0123456789-._")) {
    table[static_cast<unsigned char>(c)] = c;
  }
  for (char c = 'A'; c <= 'Z'; ++c) {
    table[static_cast<unsigned char>(c)] = ascii_lower(c);
  }
  return table;
}();

// The character in lower case, or 0 if no host name has it.
char host_character(char c) {
  return kHostCharacters[static_cast<unsigned char>(c)];
}

std::size_t byte_pair(char first, char second) {
  return static_cast<std::size_t>(static_cast<unsigned char>(first)) << 8 |
         static_cast<unsigned char>(second);
}

Device device_of_person(std::string_view agent) {
  const auto has = [&](std::string_view mark) { return agent.find(mark) != agent.npos; };
  if (has("smart-tv") || has("smarttv") || has("playstation") || has("xbox")) return Device::kOther;
  if (has("ipad") || has("kindle") || has("silk/")) return Device::kTablet;
  if (has("tablet") && !has("tablet pc")) return Device::kTablet;
  if (has("mobi") || has("iphone") || has("opera mini")) return Device::kMobile;
  // Android's browsers say "Mobile" on phones only; its apps never do.
  if (has("android")) return agent.starts_with("mozilla/") ? Device::kTablet : Device::kMobile;
  if (has("windows nt") || has("macintosh") || has("x11")) return Device::kDesktop;
  return Device::kOther;
}

}  // namespace

std::string_view device_name(Device device) noexcept {
  constexpr std::string_view kNames[] = {"unknown", "desktop", "mobile", "tablet", "other", "bot"};
  return kNames[static_cast<std::size_t>(device)];
}

Country parse_country(std::string_view text) noexcept {
  if (text.size() != 2) return {};
  Country country{};
  for (std::size_t i = 0; i < 2; ++i) {
    const char letter = ascii_lower(text[i]);
    if (letter < 'a' || letter > 'z') return {};
    country[i] = static_cast<char>(letter - 'a' + 'A');
  }
  // What CDNs send when they do not know.
  if (country == Country{'X', 'X'} || country == Country{'Z', 'Z'}) return {};
  return country;
}

std::string_view referrer_host(std::string_view referer, ReferrerBuffer& buffer) noexcept {
  if (referer.empty()) return {};
  const std::size_t scheme_end = referer.substr(0, 32).find("://");
  if (scheme_end == std::string_view::npos) return kUnreadableReferrer;
  referer.remove_prefix(scheme_end + 3);

  std::size_t length = 0;
  for (const std::size_t most = std::min(referer.size(), buffer.size()); length < most; ++length) {
    buffer[length] = host_character(referer[length]);
    if (buffer[length] == 0) break;
  }
  // Only a port may follow the host, so that a user name is never taken for one.
  std::size_t end = length;
  if (end < referer.size() && referer[end] == ':') {
    end = referer.find_first_not_of("0123456789", end + 1);
  }
  if (end < referer.size() && referer[end] != '/' && referer[end] != '?' && referer[end] != '#') {
    return kUnreadableReferrer;
  }
  if (length > 0 && buffer[length - 1] == '.') --length;
  return length == 0 ? kUnreadableReferrer : std::string_view(buffer.data(), length);
}

bool is_referrer_host(std::string_view host) noexcept {
  if (host == kUnreadableReferrer) return true;
  return host.size() <= kMaxReferrerBytes && std::all_of(host.begin(), host.end(), [](char c) {
           return c != 0 && host_character(c) == c;
         });
}

AgentClassifier::AgentClassifier(const std::vector<std::string>& extra_bots)
    : remembered_(kRememberedAgents) {
  for (std::string_view marks = kBuiltInBotMarks; !marks.empty();) {
    bot_marks_.emplace_back(take_until(marks, ','));
  }
  for (const std::string& mark : extra_bots) {
    if (!mark.empty()) bot_marks_.push_back(ascii_lower(mark));
  }
  for (const std::string& mark : bot_marks_) {
    for (int second = 0; second < 256; ++second) {
      mark_starts_.set(byte_pair(mark[0], mark.size() > 1 ? mark[1] : static_cast<char>(second)));
    }
  }
}

Device AgentClassifier::classify(std::string_view user_agent) noexcept {
  user_agent = user_agent.substr(0, kMaxAgentBytes);
  const std::uint64_t hash = hash_bytes(user_agent, 0);
  std::uint64_t& entry = remembered_[hash % kRememberedAgents];
  if (entry >> 8 != hash >> 8) [[unlikely]] {
    entry = hash >> 8 << 8 | static_cast<std::uint8_t>(classify_anew(user_agent));
  }
  return static_cast<Device>(entry & 0xFF);
}

Device AgentClassifier::classify_anew(std::string_view user_agent) const noexcept {
  std::array<char, kMaxAgentBytes> buffer;
  std::transform(user_agent.begin(), user_agent.end(), buffer.begin(),
                 [](char c) { return ascii_lower(c); });
  const std::string_view agent(buffer.data(), user_agent.size());
  return names_a_bot(agent) ? Device::kBot : device_of_person(agent);
}

bool AgentClassifier::names_a_bot(std::string_view lower_agent) const noexcept {
  constexpr std::string_view kPhoneMaker = "cubot";
  for (std::size_t i = 0; i < lower_agent.size(); ++i) {
    const std::string_view rest = lower_agent.substr(i);
    if (mark_starts_[byte_pair(rest[0], rest.size() > 1 ? rest[1] : '\0')]) {
      for (const std::string& mark : bot_marks_) {
        if (mark[0] == rest[0] && rest.starts_with(mark)) return true;
      }
    }
    if (rest.starts_with(kPhoneMaker)) i += kPhoneMaker.size() - 1;
  }
  return false;
}

}  // namespace edgelink
