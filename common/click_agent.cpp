#include "common/click_agent.hpp"

#include <algorithm>
#include <random>
#include <utility>

#include "common/hash.hpp"
#include "common/text.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kAgentCacheSets = 4096;
constexpr std::size_t kKeywordLists = 1024;

// What a keyword says about the User-Agent that contains it.
enum AgentTrait : unsigned {
  kNamesABot = 1 << 0,
  kNamesAJob = 1 << 1,  // what programs do, but also what some phone apps are called
  kInApp = 1 << 2,      // an app, or its built-in browser, which adds the app's name
  kClaimsCompatibility = 1 << 3,
  kIsOldBrowser = 1 << 4,  // from when browsers said "compatible" too
  kIsLibrary = 1 << 5,
  kIsBrowser = 1 << 6,
  kOnTelevision = 1 << 7,  // or on a games console
  kOnTablet = 1 << 8,
  kOnPhone = 1 << 9,
  kOnAndroid = 1 << 10,
  kOnDesktop = 1 << 11,
  kOnIos = 1 << 12,
  kMarkedAsBot = 1 << 13,    // by the operator
  kHidesKeywords = 1 << 14,  // a name that contains another keyword, and does not mean it
};

constexpr std::pair<unsigned, std::string_view> kAgentKeywords[] = {
    // Words for a crawler, and the start of the address at which its operator can be reached.
    {kNamesABot,
     "bot "
     ",bot/,bot;,bot),bot(,bot-,bot_,bot.,bot:,bot@,bots,crawl,spider,slurp,scrap,archiv,harvest,"
     "http:,https:,+http,www.,.com/,mailto:"},
    // Browsers that a program drives.
    {kNamesABot,
     "headless,phantomjs,lighthouse,puppeteer,playwright,selenium,webdriver,cypress/,jsdom,"
     "wkhtmlto,prerender,screenshot,synthetic,pagespeed,page speed,ptst/,ptst ,dareboost"},
    // Fetchers of search engines and assistants.
    {kNamesABot,
     "googleother,google-,-google,googleimageproxy,google favicon,feedfetcher,-user/,"
     "-agent/,googleweblight,chatgpt-user,claude-user,perplexity-user"},
    // Chat apps' previews. An app's bare name is left out where its own browser sends it too.
    {kNamesABot,
     "preview,unfurl,facebookexternalhit,facebookcatalog,meta-external,whatsapp/,slack-imgproxy,"
     "embedly,iframely,vkshare,cardyb,line-poker,googlemessages,google.com/+/web/snippet,"
     "viberurldownloader,discourse forum onebox,steam chaturllookup,steamchaturllookup,"
     "notionembedder,snap url"},
    // Fediverse servers.
    {kNamesABot, "mastodon/,pleroma,akkoma,misskey/,summaly,friendica,gotosocial,lemmy/,pixelfed/"},
    // Mail and security scanners.
    {kNamesABot,
     "proofpoint,mimecast,barracuda,safelinks,messagelabs,ironport,forcepoint,trendmicro,"
     "existence discovery,protocol discovery,urlscan,virustotal,nmap,nikto,nessus,openvas,zgrab,"
     "acunetix,netcraft,qualys,censys,detectify,burpcollab"},
    // Monitors.
    {kNamesABot,
     "pingdom,statuscake,uptime,site24x7,blackbox exporter,blackbox-exporter,linkcheck,"
     "datadog,newrelic,new relic,dynatrace,ruxit,catchpoint,thousandeyes,nagios,zabbix,neustar"},
    {kNamesAJob,
     "check,scan,monitor,fetch,feed,rss,index,search,seo,audit,valid,verif,inspect,analy,probe,"
     "survey,extract,pars,agent,thumb,favicon,sitemap,capture,render,insight,finder,"
     "collector,security,metric,observ,.com,.net/,.org,.ai,.ru,.de/,.fr,.co.,.info"},
    {kInApp, "mobile/,cfnetwork,dalvik/,cronet/,fban/,pinterest/,cpu ios,electron/"},
    {kClaimsCompatibility, "compatible"},
    {kIsOldBrowser, "msie ,konqueror,ms-office,amiga,beos,haiku,syllable"},
    {kIsLibrary,
     "curl,wget,httpie,python,aiohttp,httpx,urllib,java,okhttp,httpclient,http-client,http client,"
     "httpurlconnection,ahc/,jetty,reactor-netty,vert.x,ktor,axios,node,undici,got (,"
     "deno/,bun/,libwww,lwp,guzzle,php,ruby,faraday,http.rb,rest-client,restsharp,resty,reqwest,"
     "hackney,dart,postman,insomnia,powershell,winhttp,k6/,hey/,oha/,wrk,apachebench"},
    {kIsBrowser,
     "mozill,player,opera,webkit,cfnetwork,browse,lynx/,links (,elinks,w3m/,dillo,netsurf,"
     "amiga,midp,symbian,blackberry,fban/,microsoft office,googleapp/,quicktime,sonos,libvlc,dlna"},
    {kOnTelevision,
     "smart-tv,smarttv,smart tv,hbbtv,googletv,google tv,android tv,androidtv,appletv,apple tv,"
     "tvos, tv ,; tv;,_tv,-tv,tv/,tv build,tv),tvbrowser,bravia,netcast,web0s,viera,vidaa,roku,"
     "crkey,chromecast,; aft,;aft,amazon aft,mibox,mitv,shield,nexus "
     "player,playstation,xbox,nintendo"},
    {kOnTablet, "ipad,kindle,silk/,tablet"},
    {kOnIos, "crios/,fxios/,edgios/,gsa/"},
    {kOnPhone, "mobi,iphone,ipod,windows phone,opera mini,ucweb,obigo,docomo"},
    {kOnAndroid, "android,fb4a"},
    {kOnDesktop, "windows nt,win10,macintosh,x11"},
    {kHidesKeywords, "cubot,tablet pc"},
    {kHidesKeywords | kIsBrowser, "mozacfetch"},
    {kHidesKeywords | kIsLibrary, "node-fetch,superagent,got (https:"},
};

// Android's browsers also say "Linux", iOS's "Mac OS X", and ChromeOS's "X11", so the order
// matters. The last mark is in every agent.
constexpr auto kSystemMarks =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"Android", "android"},
                                                                  {"FBAN/FB4A", "android"},
                                                                  {"iPhone", "ios"},
                                                                  {"iPad", "ios"},
                                                                  {"iPod", "ios"},
                                                                  {"iOS", "ios"},
                                                                  {"Windows", "windows"},
                                                                  {"Mac OS X", "macos"},
                                                                  {"Macintosh", "macos"},
                                                                  {"CrOS", "chromeos"},
                                                                  {"Linux", "linux"},
                                                                  {"", ""}});

std::size_t keyword_list(char first, char second) {
  const std::size_t high = static_cast<unsigned char>(first);
  return (high * 37 + static_cast<unsigned char>(second)) % kKeywordLists;
}

// A phone's maker may call it anything, such as "Seoul 12" or "XBot Junior". Android's agents have
// that name in their first comment, after the system's.
std::string_view model_in(std::string_view agent) {
  const std::string_view comment = agent.substr(0, std::min(agent.find(')'), agent.find("build/")));
  const std::size_t system = comment.find("android");
  return system == comment.npos || comment.find("linux") > system ? agent.substr(0, 0)
                                                                  : comment.substr(system);
}

bool is_bot(unsigned traits, std::string_view agent) {
  const auto has = [&](unsigned any) { return (traits & any) != 0; };
  if (has(kNamesABot | kMarkedAsBot)) return true;
  // Apps and device makers add their names to a whole browser's agent, and those can be anything.
  const bool is_on_device =
      has(kIsBrowser) && has(kOnAndroid | kOnPhone | kOnTablet | kOnTelevision);
  if (has(kNamesAJob) && !has(kInApp) && !is_on_device) return true;
  if (has(kClaimsCompatibility) && !has(kIsOldBrowser | kOnTelevision)) return true;
  // People's software names a browser engine or a device, so any other name is some program's.
  // Bytes that are not ASCII are no name, and say nothing.
  if (std::ranges::any_of(agent, [](unsigned char c) { return c > '~'; })) return false;
  return !has(kIsLibrary | kIsBrowser | kInApp | kOnTelevision | kOnTablet | kOnPhone | kOnAndroid |
              kOnDesktop);
}

Device device_of_person(unsigned traits, std::string_view lower_agent) {
  if ((traits & kOnTelevision) != 0) return Device::kOther;
  if ((traits & kOnTablet) != 0) return Device::kTablet;
  if ((traits & kOnPhone) != 0) return Device::kMobile;
  // Android's browsers say "Mobile" on phones only; its apps never do.
  if ((traits & kOnAndroid) != 0) {
    return lower_agent.starts_with("mozilla/") ? Device::kTablet : Device::kMobile;
  }
  // An iPad's browsers ask for desktop pages, by saying "Macintosh".
  if ((traits & kOnIos) != 0 && lower_agent.find("(macintosh") != lower_agent.npos)
    return Device::kTablet;
  return (traits & kOnDesktop) != 0 ? Device::kDesktop : Device::kOther;
}

}  // namespace

std::string_view device_name(Device device) noexcept {
  constexpr std::string_view kNames[] = {"unknown", "desktop", "mobile", "tablet", "other", "bot"};
  return kNames[static_cast<std::size_t>(device)];
}

AgentClassifier::AgentClassifier(const std::vector<std::string>& extra_bots)
    : seed_(std::random_device()() | std::uint64_t{std::random_device()()} << 32),
      keywords_(kKeywordLists),
      cache_(kAgentCacheSets) {
  for (auto [traits, texts] : kAgentKeywords) {
    while (!texts.empty()) {
      add_keyword(take_until(texts, ','), traits);
    }
  }
  for (const std::string& text : extra_bots) {
    if (!text.empty()) add_keyword(ascii_lower(text), kMarkedAsBot);
  }
}

void AgentClassifier::add_keyword(std::string_view text, unsigned traits) {
  // Any byte may follow a keyword that has only one.
  for (int next = 0; next < (text.size() > 1 ? 1 : 256); ++next) {
    const char second = text.size() > 1 ? text[1] : static_cast<char>(next);
    keywords_[keyword_list(text[0], second)].push_back({std::string(text), traits});
  }
}

Agent AgentClassifier::describe(std::string_view user_agent) noexcept {
  user_agent = user_agent.substr(0, kMaxAgentBytes);
  const std::uint64_t hash = hash_bytes(user_agent, seed_);
  auto& entries = cache_[hash % kAgentCacheSets].entries;
  for (const Remembered entry : entries) {
    if (entry.hash == hash >> 16) return {entry.device, kSystemMarks[entry.system_mark].second};
  }
  const Device device = classify_uncached(user_agent);
  const auto* mark = std::ranges::find_if(kSystemMarks, [&](const auto& each) {
    return user_agent.find(each.first) != user_agent.npos;
  });
  std::shift_right(entries.begin(), entries.end(), 1);
  entries[0] = {hash >> 16, device, static_cast<std::uint8_t>(mark - kSystemMarks.begin())};
  return {device, mark->second};
}

Device AgentClassifier::classify_uncached(std::string_view user_agent) const noexcept {
  if (user_agent.empty()) return Device::kOther;
  std::array<char, kMaxAgentBytes + 1> buffer;
  std::transform(user_agent.begin(), user_agent.end(), buffer.begin(),
                 [](char c) { return ascii_lower(c); });
  buffer[user_agent.size()] = ' ';  // so that the last word ends like any other
  const std::string_view agent(buffer.data(), user_agent.size() + 1);
  const unsigned traits = traits_of(agent);
  return is_bot(traits, agent) ? Device::kBot : device_of_person(traits, agent);
}

unsigned AgentClassifier::traits_of(std::string_view lower_agent) const noexcept {
  const std::string_view model = model_in(lower_agent);
  unsigned traits = 0;
  for (std::string_view rest = lower_agent; rest.size() > 1;) {
    unsigned found = 0;
    std::size_t step = 1;
    for (const Keyword& keyword : keywords_[keyword_list(rest[0], rest[1])]) {
      if (!rest.starts_with(keyword.text)) continue;
      if ((keyword.traits & kHidesKeywords) != 0) {
        found = 0;  // the operator's keywords come later, and so are not hidden
        step = keyword.text.size();
      }
      found |= keyword.traits;
    }
    if (rest.data() >= model.data() && rest.data() < model.data() + model.size()) {
      found &= ~(kNamesABot | kNamesAJob | kClaimsCompatibility);
    }
    traits |= found;
    rest.remove_prefix(step);
  }
  return traits;
}

}  // namespace edgelink
