#include <fmt/format.h>

#include <filesystem>
#include <fstream>

#include "create-service/abuse/blocklist_file.hpp"
#include "create-service/api/http/http_server.hpp"
#include "tools/doctor/checks.hpp"

namespace edgelink {
namespace {

// Whether the setting is a secret that stands in the file's `contents`, rather than in a variable.
// `postgres` and `redis` are secret only if they hold a password.
bool holds_secret(const Settings& settings, const Setting& setting, const std::string& contents) {
  if (setting.type == SettingType::kTables) {
    for (const Settings& table : settings.tables(setting.name)) {
      for (const Setting& field : setting.fields) {
        if (holds_secret(table, field, contents)) return true;
      }
    }
  }
  if (!setting.secret || !settings.is_set(setting.name)) return false;
  if (contents.find(settings.text(setting.name)) == std::string::npos) return false;
  if (setting.name != "postgres" && setting.name != "redis") return true;
  const std::string& url = settings.text(setting.name);
  const std::size_t at = url.find('@');
  return url.find("password=") != std::string::npos ||
         (at != std::string::npos && url.rfind(':', at) != url.find(':'));
}

void examine_file_mode(const Settings& settings, Findings& findings, const std::string& file) {
  namespace fs = std::filesystem;
  if (file.empty() ||
      (fs::status(file).permissions() & fs::perms::others_read) == fs::perms::none) {
    return;
  }
  std::string contents;
  std::getline(std::ifstream(file), contents, '\0');
  for (const Setting& setting : all_settings()) {
    if (!holds_secret(settings, setting, contents)) continue;
    findings.advise(
        file + " holds a secret in " + std::string(setting.name) + ", and anyone may read it.",
        "Run `chmod o-r " + file + "`, or move the secret to a file of its own.");
  }
}

}  // namespace

void examine_settings(Service& service, Findings& findings, const std::string& file) {
  service.check_settings();
  const Settings& settings = service.settings();
  if (file.empty() && !settings.is_set("postgres")) {
    findings.advise("No settings file was named, so these may not be the service's settings.",
                    "Run it as the service's user, with --config /etc/edgelink/edgelink.toml.");
  }
  examine_file_mode(settings, findings, file);
  for (const std::string& list : settings.text_list("abuse.blocklists")) {
    InputStream file(list);
    const SkippedLines skipped = read_blocklist(file, [](const BlocklistEntry&) {});
    if (skipped.mistakes == 0) continue;
    findings.advise(
        fmt::format("{} has lines that block nothing: {} in all.", list, skipped.mistakes),
        "Correct them; `edgelink blocklist show " + list + "` names the first.");
  }
  if (!settings.text("base_url").starts_with("https://")) {
    findings.advise("Short links start with " + settings.text("base_url") + ", which is not https.",
                    "Set base_url to the edges' public https address.");
  }
  const std::string host = listen_address(settings).host;
  const bool is_loopback = host.starts_with("127.") || host == "::1" || host == "localhost";
  if (!is_loopback && settings.text_list("trusted_proxies").empty()) {
    findings.advise("The API listens on " + settings.text("listen") +
                        " without a proxy, so keys travel unencrypted and /metrics is open.",
                    "Put NGINX in front for TLS, and list it in trusted_proxies.");
  }
  findings.otherwise_ok("They are valid.");
}

void examine_parts(Service& service, Findings& findings) {
  const std::vector<PartStatus> parts = part_statuses(service.database());
  if (std::ranges::none_of(parts, &PartStatus::is_running))
    return findings.advise("No service is running.", "Start `edgelink serve`.");
  for (const PartStatus& part : parts) {
    if (part.is_running) continue;
    findings.fault(fmt::format("No instance runs the part {}, which {}.", part.name, part.work),
                   fmt::format("Start `edgelink serve --only {}`.", part.name));
  }
  findings.otherwise_ok("Every part of the service is running.");
}

}  // namespace edgelink
