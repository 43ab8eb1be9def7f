#include "nginx-module/http/pages.hpp"

#include <openssl/evp.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <map>
#include <span>
#include <string>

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
    "main{width:min(34rem,100vw - 3rem)}"
    "h1{font-size:1.7rem;line-height:1.25;margin:.2rem 0;overflow-wrap:anywhere}"
    "small{color:var(--accent);font-weight:600;letter-spacing:.08em;text-transform:uppercase}"
    "code{display:block;padding:.8rem 1rem;border-radius:.5rem;background:var(--card);"
    "border:1px solid var(--line);overflow-wrap:anywhere}"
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

bool has_error_page(const ngx_http_request_t* r, unsigned status) {
  const auto* core =
      static_cast<ngx_http_core_loc_conf_t*>(ngx_http_get_module_loc_conf(r, ngx_http_core_module));
  if (r->error_page != 0 || core->error_pages == nullptr) return false;
  const std::span pages(static_cast<const ngx_http_err_page_t*>(core->error_pages->elts),
                        core->error_pages->nelts);
  return std::any_of(pages.begin(), pages.end(), [&](const ngx_http_err_page_t& entry) {
    return entry.status == ngx_int_t{status};
  });
}

}  // namespace

ngx_int_t send_preview_page(ngx_http_request_t* r, std::string_view target) {
  std::string_view host = target.substr(target.find("//") + 2);
  host = host.substr(0, host.find_first_of("/?#"));
  const std::string address = html_escaped(target);
  const std::string html =
      page("This link leads to", html_escaped(host),
           "<p><code>" + address + "</code><p>Go on only if you trust this site.<p><a href=\"" +
               address + R"(" rel="noreferrer nofollow">Continue</a>)");
  return send_page(r, NGX_HTTP_OK, copy_to_pool(r->pool, html));
}

ngx_int_t send_error_page(ngx_http_request_t* r, unsigned status) {
  static const std::map<unsigned, std::string> pages{
      {404, page("Error 404", "There is no such link",
                 "<p>Check the address. Capital and small letters are different.")},
      {410, page("Error 410", "This link is gone", "<p>It has expired or has been taken down.")},
      {429, page("Error 429", "Too many unknown links", "<p>Wait a moment, then try again.")},
      {503, page("Error 503", "Links are briefly unavailable",
                 "<p>The fault is ours. Please try again in a moment.")},
  };
  const auto built_in = pages.find(status);
  if (built_in == pages.end() || has_error_page(r, status)) return status;
  return send_page(r, status, built_in->second);
}

}  // namespace edgelink
