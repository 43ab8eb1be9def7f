#include "nginx-module/http/pages.hpp"

#include <openssl/evp.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <map>
#include <span>
#include <string>
#include <utility>

#include "common/link_rules.hpp"
#include "common/text.hpp"
#include "nginx-module/http/response.hpp"

namespace edgelink {
namespace {

// The colours are those of the service's console.
constexpr std::string_view kPageStyle =
    ":root{color-scheme:light dark;--page:#f5f6f5;--card:#fff;--text:#18211f;"
    "--line:#e0e5e3;--accent:#0f766e;--on-accent:#fff}"
    "@media(prefers-color-scheme:dark){:root{--page:#0f1413;--card:#181f1e;--text:#e7edeb;"
    "--line:#2a3432;--accent:#4fd1c0;--on-accent:#06201d}}"
    "body{font:1.05rem/1.6 system-ui,sans-serif;margin:0;min-height:90vh;display:grid;"
    "place-items:center;background:var(--page);color:var(--text)}"
    "main{width:min(34rem,100vw - 3rem);padding:1.5rem 0}"
    "h1{font-size:1.7rem;line-height:1.25;margin:.2rem 0;overflow-wrap:anywhere}"
    "small{color:var(--accent);font-weight:600;letter-spacing:.08em;text-transform:uppercase}"
    "code{display:block;padding:.8rem 1rem;border-radius:.5rem;background:var(--card);"
    "border:1px solid var(--line);overflow-wrap:anywhere;max-height:30vh;overflow:auto}"
    "h2{font-size:1.15rem;margin:2rem 0 0}ol{padding-left:1.5rem}li{margin:.8rem 0}"
    "a{display:inline-block;padding:.55rem 1.4rem;border-radius:.5rem;background:var(--accent);"
    "color:var(--on-accent);text-decoration:none}";

std::string page(std::string_view label, std::string_view title, std::string_view content) {
  std::string html =
      "<!doctype html><html lang=\"en\"><meta charset=\"utf-8\">"
      "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">"
      "<meta name=\"robots\" content=\"noindex\"><title>";
  html.append(title).append("</title><style>").append(kPageStyle).append("</style><main><small>");
  html.append(label).append("</small><h1>").append(title).append("</h1>").append(content);
  return html + "</main></html>\n";
}

// Allows the one style sheet, by its hash, and nothing else.
std::string content_security_policy() {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(kPageStyle.data()), kPageStyle.size(),
         digest.data());
  std::array<unsigned char, 64> base64{};
  const int length = EVP_EncodeBlock(base64.data(), digest.data(), digest.size());
  return "default-src 'none'; style-src 'sha256-" +
         std::string(base64.begin(), base64.begin() + length) +
         "'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
}

ngx_int_t send_page(ngx_http_request_t* r, unsigned status, std::string_view html) {
  static const std::string policy = content_security_policy();
  add_header(r, "Content-Security-Policy", policy);
  add_header(r, "X-Content-Type-Options", "nosniff");
  return send_body(r, status, "text/html; charset=utf-8", html);
}

// The host of a web address, and the scheme of any other, such as "mailto:".
std::string_view site_of(std::string_view target) {
  if (!target.starts_with("https://") && !target.starts_with("http://")) {
    return target.substr(0, target.find(':') + 1);
  }
  target.remove_prefix(target.find("//") + 2);
  return target.substr(0, target.find_first_of("/?#"));
}

// A system or a device as people write it. Countries and languages keep their codes.
std::string_view in_words(std::string_view value) {
  constexpr std::pair<std::string_view, std::string_view> kWords[] = {
      {"ios", "iOS"},
      {"android", "Android"},
      {"windows", "Windows"},
      {"macos", "macOS"},
      {"linux", "Linux"},
      {"chromeos", "ChromeOS"},
      {"desktop", "a computer"},
      {"mobile", "a phone"},
      {"tablet", "a tablet"},
      {"other", "another kind of device"}};
  for (const auto& [name, words] : kWords) {
    if (name == value) return words;
  }
  return value;
}

// As "20% of visitors on iOS in DE or AT."
std::string conditions_of(const RuleView& rule) {
  const std::array<std::pair<std::string_view, std::string_view>, 4> conditions{
      {{" on ", rule.os},
       {" using ", rule.device},
       {" in ", rule.country},
       {" whose language is ", rule.language}}};
  std::string text =
      rule.percent.empty() ? "Visitors" : std::string(rule.percent) + "% of visitors";
  for (auto [lead, values] : conditions) {
    for (; !values.empty(); lead = " or ") {
      text.append(lead).append(in_words(take_until(values, ',')));
    }
  }
  return text + ". ";
}

std::string every_target(const LinkRecord& link) {
  if (link.rules.empty()) return {};
  std::string html = "<h2>It depends on the visitor</h2><ol>";
  const auto add = [&](std::string_view who, std::string_view target) {
    html += "<li>" + html_escaped(who) + "<code>" + html_escaped(target) + "</code>";
  };
  for (std::string_view rules = link.rules; !rules.empty();) {
    const RuleView rule = take_rule(rules);
    add(conditions_of(rule), rule.target);
  }
  add("Everyone else.", link.target);
  return html + "</ol>";
}

}  // namespace

const ngx_http_err_page_t* error_page_for(const ngx_http_request_t* r, unsigned status) noexcept {
  const auto* core =
      static_cast<ngx_http_core_loc_conf_t*>(ngx_http_get_module_loc_conf(r, ngx_http_core_module));
  if (r->error_page != 0 || core->error_pages == nullptr) return nullptr;
  const std::span pages(static_cast<const ngx_http_err_page_t*>(core->error_pages->elts),
                        core->error_pages->nelts);
  const auto found = std::ranges::find(pages, ngx_int_t{status}, &ngx_http_err_page_t::status);
  return found == pages.end() ? nullptr : &*found;
}

ngx_int_t send_preview_page(ngx_http_request_t* r, std::string_view target,
                            const LinkRecord& link) {
  const std::string address = html_escaped(target);
  const std::string html =
      page("This link leads to", html_escaped(site_of(target)),
           "<p><code>" + address + "</code><p>Go on only if you trust this site.<p><a href=\"" +
               address + R"(" rel="noreferrer nofollow">Continue</a>)" + every_target(link));
  return send_page(r, NGX_HTTP_OK, copy_to_pool(r->pool, html));
}

ngx_int_t send_error_page(ngx_http_request_t* r, unsigned status, bool is_before_start) {
  static const std::map<unsigned, std::string> pages{
      {404, page("Error 404", "There is no such link",
                 "<p>Check the address. Capital and small letters may be different.")},
      {410, page("Error 410", "This link is gone", "<p>It has expired or has been taken down.")},
      {429, page("Error 429", "Too many unknown links", "<p>Wait a moment, then try again.")},
      {503, page("Error 503", "Links are briefly unavailable",
                 "<p>The fault is ours. Please try again in a moment.")},
  };
  const auto built_in = pages.find(status);
  const ngx_http_err_page_t* own = error_page_for(r, status);
  const bool uses_own = own != nullptr && (!is_before_start || own->overwrite < 0);
  if (built_in == pages.end() || uses_own) return status;
  return send_page(r, status, built_in->second);
}

}  // namespace edgelink
