#include "create-service/base/http_client.hpp"

#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <boost/url/parse.hpp>
#include <ctime>
#include <new>

#include "common/text.hpp"

namespace edgelink {
namespace {

using CurlHeaderList = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

constexpr std::size_t kMaxIdleCurlHandles = 32;

struct CurlTransfer {
  const OutgoingRequest& request;
  HttpReply reply;
  bool too_large = false;
};

// libcurl aborts the transfer when a callback takes fewer bytes than it was given.
std::size_t on_reply_body(char* bytes, std::size_t, std::size_t size, void* data) noexcept try {
  auto& transfer = *static_cast<CurlTransfer*>(data);
  transfer.too_large = transfer.reply.body.size() + size > transfer.request.max_reply_bytes;
  if (transfer.too_large) return 0;
  transfer.reply.body.append(bytes, size);
  return size;
} catch (const std::exception&) {
  return 0;
}

std::size_t on_reply_header(char* bytes, std::size_t, std::size_t size, void* data) noexcept try {
  constexpr std::size_t kMaxHeaders = 200;
  HttpHeaders& headers = static_cast<CurlTransfer*>(data)->reply.headers;
  std::string_view line(bytes, size);
  if (line.starts_with("HTTP/")) {
    headers.clear();  // Those so far belonged to an interim reply or a proxy.
  } else if (line.find(':') != std::string_view::npos) {
    std::string name = ascii_lower(take_until(line, ':'));
    headers.emplace_back(std::move(name), trimmed(line));
  }
  return headers.size() > kMaxHeaders ? 0 : size;
} catch (const std::exception&) {
  return 0;
}

int on_transfer_progress(void* data, curl_off_t, curl_off_t, curl_off_t, curl_off_t) noexcept {
  const auto& cancelled = static_cast<CurlTransfer*>(data)->request.cancelled;
  return cancelled && cancelled() ? 1 : 0;
}

CurlHeaderList make_header_list(const HttpHeaders& headers) {
  CurlHeaderList list(nullptr, curl_slist_free_all);
  for (const auto& [name, value] : headers) {
    const std::string line = std::string(name).append(": ").append(value);
    if (line.find_first_of(std::string_view("\r\n\0", 3)) != std::string::npos) {
      throw HttpError("the header " + name + " holds a line break or a NUL");
    }
    curl_slist* first = curl_slist_append(list.get(), line.c_str());
    if (first == nullptr) throw std::bad_alloc();
    if (!list) list.reset(first);
  }
  return list;
}

bool is_loopback_url(const std::string& text) {
  // Paths are sent as they are, and Boost.URL would refuse some. So only the origin is parsed.
  const auto url =
      boost::urls::parse_uri(std::string_view(text).substr(0, text.find('/', sizeof("https://"))));
  return url && (url->encoded_host() == "localhost" || url->host_ipv4_address().is_loopback() ||
                 url->host_ipv6_address().is_loopback());
}

void set_request_options(CURL* curl, const OutgoingRequest& request) {
  curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
  // AWS signs a path with its dot segments resolved, so libcurl 8.14 refuses to sign one as it is.
  if (!request.aws_signing) curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, static_cast<long>(request.timeout.count()));
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "edgelink");
  curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "");
  if (is_loopback_url(request.url)) curl_easy_setopt(curl, CURLOPT_PROXY, "");
  if (!request.ca_file.empty()) {
    curl_easy_setopt(curl, CURLOPT_CAINFO, request.ca_file.c_str());
    curl_easy_setopt(curl, CURLOPT_CAPATH, nullptr);
  }
  if (const auto& aws = request.aws_signing) {
    const std::string scope = "aws:amz:" + aws->region + ":" + aws->service;
    curl_easy_setopt(curl, CURLOPT_AWS_SIGV4, scope.c_str());
    curl_easy_setopt(curl, CURLOPT_USERNAME, aws->access_key_id.c_str());
    curl_easy_setopt(curl, CURLOPT_PASSWORD, aws->secret_access_key.c_str());
  }
  if (request.method == "POST" || !request.body.empty()) {
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE,
                     static_cast<curl_off_t>(request.body.size()));
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.data());
  }
  if (request.method == "HEAD") {
    curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
  } else if (request.method != "GET" && request.method != "POST") {
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  }
}

HttpReply perform_request(CURL* curl, const OutgoingRequest& request) {
  CurlTransfer transfer{.request = request};
  const CurlHeaderList headers = make_header_list(request.headers);
  std::array<char, CURL_ERROR_SIZE> detail{};
  set_request_options(curl, request);
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail.data());
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_reply_body);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer);
  curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_reply_header);
  curl_easy_setopt(curl, CURLOPT_HEADERDATA, &transfer);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_transfer_progress);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &transfer);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);

  const CURLcode result = curl_easy_perform(curl);
  long status = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  curl_easy_reset(curl);  // It keeps its connections, and forgets the pointers above.

  if (transfer.too_large) {
    throw HttpError("the reply is over " + std::to_string(request.max_reply_bytes) + " bytes");
  }
  if (result == CURLE_ABORTED_BY_CALLBACK) throw HttpError("cancelled");
  if (result != CURLE_OK) {
    throw HttpError(detail.front() != '\0' ? detail.data() : curl_easy_strerror(result));
  }
  transfer.reply.status = static_cast<int>(status);
  return std::move(transfer.reply);
}

}  // namespace

std::string_view HttpReply::header(std::string_view name) const {
  const auto found = std::ranges::find(headers, ascii_lower(name), &HttpHeaders::value_type::first);
  return found == headers.end() ? std::string_view() : found->second;
}

std::chrono::seconds HttpReply::retry_after() const {
  const std::string text(header("Retry-After"));
  const std::int64_t seconds = parse_number<std::int64_t>(text).value_or(
      curl_getdate(text.c_str(), nullptr) - std::time(nullptr));
  return std::chrono::seconds(std::clamp<std::int64_t>(seconds, 0, 86'400));
}

HttpReply HttpClient::send(const OutgoingRequest& request) {
  static const CURLcode kStarted = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (kStarted != CURLE_OK) throw HttpError(curl_easy_strerror(kStarted));
  std::unique_lock lock(mutex_);
  if (idle_.empty()) idle_.emplace_back(curl_easy_init(), curl_easy_cleanup);
  const std::shared_ptr<void> handle = std::move(idle_.back());
  idle_.pop_back();
  lock.unlock();
  if (!handle) throw std::bad_alloc();

  HttpReply reply = perform_request(handle.get(), request);
  lock.lock();
  if (idle_.size() < kMaxIdleCurlHandles) idle_.push_back(handle);
  return reply;
}

}  // namespace edgelink
