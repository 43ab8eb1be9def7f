#pragma once

// The fence between NGINX and C++: the only place that includes NGINX's headers.
extern "C" {
#include <nginx.h>
#include <ngx_config.h>
#include <ngx_core.h>
#include <ngx_event.h>
#include <ngx_event_connect.h>
#include <ngx_http.h>
}

#include <exception>
#include <new>
#include <string_view>
#include <type_traits>
#include <utility>

namespace edgelink {

inline std::string_view view(const ngx_str_t& text) noexcept {
  return {reinterpret_cast<const char*>(text.data), text.len};
}

// NGINX only reads the strings that it is given this way.
inline ngx_str_t borrowed(std::string_view text) noexcept {
  return {text.size(), reinterpret_cast<u_char*>(const_cast<char*>(text.data()))};
}

inline std::string_view copy_to_pool(ngx_pool_t* pool, std::string_view text) {
  auto* copy = static_cast<char*>(ngx_pnalloc(pool, text.size()));
  if (copy == nullptr) throw std::bad_alloc();
  return {copy, text.copy(copy, text.size())};
}

// An object that needs no destructor, and lives as long as the pool.
template <typename T, typename... Args>
T& place_in_pool(ngx_pool_t* pool, Args&&... args) {
  static_assert(std::is_trivially_destructible_v<T>);
  void* memory = ngx_palloc(pool, sizeof(T));
  if (memory == nullptr) throw std::bad_alloc();
  return *new (memory) T(std::forward<Args>(args)...);
}

// An object that is destroyed with the pool.
template <typename T, typename... Args>
T& make_in_pool(ngx_pool_t* pool, Args&&... args) {
  ngx_pool_cleanup_t* cleanup = ngx_pool_cleanup_add(pool, sizeof(T));
  if (cleanup == nullptr) throw std::bad_alloc();
  T* object = new (cleanup->data) T(std::forward<Args>(args)...);
  cleanup->handler = [](void* data) { static_cast<T*>(data)->~T(); };
  return *object;
}

inline void log_line(ngx_uint_t level, ngx_log_t* log, std::string_view text) noexcept {
  ngx_log_error(level, log, 0, "edgelink: %*s", text.size(), text.data());
}

// Runs `work` on behalf of NGINX, which no exception may reach. False if it threw.
template <typename Work>
bool guarded(ngx_log_t* log, Work&& work) noexcept {
  try {
    std::forward<Work>(work)();
    return true;
  } catch (const std::exception& error) {
    log_line(NGX_LOG_ALERT, log, error.what());
  } catch (...) {
    log_line(NGX_LOG_ALERT, log, "unknown exception");
  }
  return false;
}

}  // namespace edgelink
