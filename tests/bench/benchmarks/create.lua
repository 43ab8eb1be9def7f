-- For wrk: each request creates a link to a new 100-byte target, on one of 1,000 hosts.
local count = 0
local prefix, keyed

function init(args)
  prefix, keyed = args[1], args[2] == "keyed"
  wrk.headers["Content-Type"] = "application/json"
end

function request()
  count = count + 1
  local name = string.format("%s-%012d", prefix, count)
  if keyed then wrk.headers["Idempotency-Key"] = name end
  local url = string.format("https://host%d.example/%75s", 1000 + count * 7 % 1000, name)
  return wrk.format("POST", "/api/links", nil, '{"url":"' .. url:gsub(" ", "p") .. '"}')
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format('{"requests":%d,"seconds":%f,"p99_ms":%f,"errors":%d}', summary.requests,
                      summary.duration / 1e6, latency:percentile(99) / 1e3,
                      errors.connect + errors.read + errors.write + errors.status + errors.timeout))
end
