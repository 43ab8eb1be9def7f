-- For wrk: each request creates a link to a new 100-byte target, on one of 1,000 hosts.
local count = 0
local template, keyed

function init(args)
  local name = args[1] .. "-000000000000"
  wrk.headers["Content-Type"] = "application/json"
  keyed = args[2] == "keyed"
  if keyed then wrk.headers["Idempotency-Key"] = name end
  local url = "https://host1000.example/" .. string.rep("p", 75 - #name) .. name
  local path, body = "/api/links", '{"url":"' .. url .. '"}'
  local key = wrk.headers["Authorization"]:sub(#"Bearer " + 1)
  if args[2] == "shlink" then
    wrk.headers["X-Api-Key"] = key
    path, body = "/rest/v3/short-urls", '{"longUrl":"' .. url .. '"}'
  elseif args[2] == "yourls" then
    wrk.headers["Content-Type"] = "application/x-www-form-urlencoded"
    path, body = "/yourls-api.php", "action=shorturl&format=json&signature=" .. key .. "&url=" .. url
  end
  template = wrk.format("POST", path, nil, body)
  template = template:gsub("%-000000000000", "-%%012d"):gsub("host1000", "host%%d")
end

function request()
  count = count + 1
  local host = 1000 + count * 7 % 1000
  if keyed then return template:format(count, host, count) end
  return template:format(host, count)
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format('{"requests":%d,"seconds":%f,"p99_ms":%f,"errors":%d}', summary.requests,
                      summary.duration / 1e6, latency:percentile(99) / 1e3,
                      errors.connect + errors.read + errors.write + errors.status + errors.timeout))
end
