#include "tests/harness/http.hpp"

#include <curl/curl.h>

#include <algorithm>
#include <deque>
#include <memory>
#include <nlohmann/json.hpp>
#include <ostream>

#include "common/text.hpp"
#include "tests/harness/certificates.hpp"
#include "tests/harness/wait.hpp"

namespace edgelink::test {
namespace {

class Transfer {
 public:
  Transfer(const std::string& origin, const Request& request, Response& response)
      : response_(response) {
    set(CURLOPT_URL, origin.c_str());
    set(CURLOPT_REQUEST_TARGET, request.path.c_str());
    set(CURLOPT_PRIVATE, this);
    set(CURLOPT_PROXY, "");
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_FRESH_CONNECT, 1L);
    set(CURLOPT_FORBID_REUSE, 1L);
    set(CURLOPT_TIMEOUT_MS, static_cast<long>(kPatience.count()));
    set(CURLOPT_HTTP_VERSION, long{request.http2 ? CURL_HTTP_VERSION_2TLS : CURL_HTTP_VERSION_1_1});
    if (origin.starts_with("https:")) {
      set(CURLOPT_CAINFO, test_ca().ca_file().c_str());
      set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
    }
    if (!request.from_address.empty()) set(CURLOPT_INTERFACE, request.from_address.c_str());
    if (!request.body.empty() || request.method == "POST") {
      set(CURLOPT_POSTFIELDSIZE, static_cast<long>(request.body.size()));
      set(CURLOPT_POSTFIELDS, request.body.data());
    }
    set(CURLOPT_NOBODY, request.method == "HEAD" ? 1L : 0L);
    set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
    for (const auto& [name, value] : request.headers) {
      add_header(name, value);
    }
    for (const char* unasked : {"Expect", "Content-Type"}) {
      if (request.header(unasked).empty()) add_header(unasked, "");
    }
    set(CURLOPT_HTTPHEADER, headers_);
    set(CURLOPT_HEADERFUNCTION, &on_header);
    set(CURLOPT_HEADERDATA, &response);
    set(CURLOPT_WRITEFUNCTION, &on_body);
    set(CURLOPT_WRITEDATA, &response);
  }

  ~Transfer() {
    curl_easy_cleanup(handle_);
    curl_slist_free_all(headers_);
  }

  CURL* handle() const { return handle_; }

  void finish(CURLcode result) {
    long status = 0;
    long version = 0;
    curl_easy_getinfo(handle_, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(handle_, CURLINFO_HTTP_VERSION, &version);
    response_.status = result == CURLE_OK ? static_cast<int>(status) : 0;
    response_.http2 = version == CURL_HTTP_VERSION_2_0;
    if (result != CURLE_OK) response_.error = curl_easy_strerror(result);
  }

 private:
  template <typename Value>
  void set(CURLoption option, Value value) {
    curl_easy_setopt(handle_, option, value);
  }

  void add_header(const std::string& name, const std::string& value) {
    headers_ = curl_slist_append(headers_, (name + (value.empty() ? ":" : ": ") + value).c_str());
  }

  static std::size_t on_header(char* bytes, std::size_t, std::size_t size, void* response) {
    Headers& headers = static_cast<Response*>(response)->headers;
    std::string_view line(bytes, size);
    if (line.starts_with("HTTP/")) {
      headers.clear();
    } else if (line.find(':') != std::string_view::npos) {
      const std::string_view name = take_until(line, ':');
      headers.emplace_back(name, trimmed(line));
    }
    return size;
  }

  static std::size_t on_body(char* bytes, std::size_t, std::size_t size, void* response) {
    static_cast<Response*>(response)->body.append(bytes, size);
    return size;
  }

  CURL* handle_ = curl_easy_init();
  curl_slist* headers_ = nullptr;
  Response& response_;
};

}  // namespace

std::string header_value(const Headers& headers, std::string_view name) {
  std::string joined;
  for (const auto& [candidate, value] : headers) {
    if (ascii_lower(candidate) == ascii_lower(name)) joined += (joined.empty() ? "" : ", ") + value;
  }
  return joined;
}

nlohmann::json Request::json() const {
  return nlohmann::json::parse(body);
}

nlohmann::json Response::json() const {
  return nlohmann::json::parse(body);
}

bool Response::has_header(std::string_view name) const {
  return std::any_of(headers.begin(), headers.end(), [&](const auto& header) {
    return ascii_lower(header.first) == ascii_lower(name);
  });
}

std::ostream& operator<<(std::ostream& out, const Response& response) {
  out << "status " << response.status << ' ' << response.error << '\n';
  for (const auto& [name, value] : response.headers) {
    out << name << ": " << value << '\n';
  }
  return out << '\n' << response.body.substr(0, 2000);
}

std::string loopback_url(std::uint16_t port, std::string_view scheme) {
  return std::string(scheme) + "://127.0.0.1:" + std::to_string(port);
}

Response fetch(const std::string& origin, const Request& request) {
  return fetch_all(origin, {request}).front();
}

std::vector<Response> fetch_all(const std::string& origin, const std::vector<Request>& requests,
                                int connections) {
  [[maybe_unused]] static const CURLcode initialised = curl_global_init(CURL_GLOBAL_DEFAULT);
  const std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi(curl_multi_init(),
                                                                    curl_multi_cleanup);
  curl_multi_setopt(multi.get(), CURLMOPT_PIPELINING, long{CURLPIPE_NOTHING});
  std::vector<Response> responses(requests.size());
  std::deque<Transfer> transfers;
  for (std::size_t finished = 0; finished < requests.size();) {
    while (transfers.size() < std::min(requests.size(), finished + connections)) {
      const std::size_t next = transfers.size();
      curl_multi_add_handle(
          multi.get(), transfers.emplace_back(origin, requests[next], responses[next]).handle());
    }
    int count = 0;
    curl_multi_poll(multi.get(), nullptr, 0, 100, nullptr);
    curl_multi_perform(multi.get(), &count);
    for (; const CURLMsg* done = curl_multi_info_read(multi.get(), &count); ++finished) {
      Transfer* transfer = nullptr;
      curl_easy_getinfo(done->easy_handle, CURLINFO_PRIVATE, &transfer);
      transfer->finish(done->data.result);
      curl_multi_remove_handle(multi.get(), transfer->handle());
    }
  }
  return responses;
}

}  // namespace edgelink::test
