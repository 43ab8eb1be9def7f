#include "nginx-module/cache/link_cache.hpp"
