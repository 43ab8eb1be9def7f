-- The usual Lua shortener: a shared dict in front of Redis, over pooled cosockets.
local redis = require "nginx.redis"
local links = ngx.shared.links
local M = {}

local function fetch(code, port)
  local connection = redis:new()
  connection:set_timeout(1000)
  assert(connection:connect("127.0.0.1", port))
  local target = assert(connection:get(code))
  connection:set_keepalive(60000, 128)
  return target
end

local function redirect(code, redis_port)
  local target = links:get(code)
  if not target then
    target = fetch(code, redis_port)
    if target == ngx.null then return ngx.exit(404) end
    links:set(code, target, 3600)
  end
  return ngx.redirect(target, 302)
end

-- The least that it can do.
function M.bare(redis_port)
  return redirect(ngx.var.uri:sub(2), redis_port)
end

-- Nearer to what edgelink does: headers for a CDN, and a count for each link.
function M.counting(redis_port)
  local code = ngx.var.uri:sub(2)
  ngx.header["Cache-Control"] = "public, max-age=0, s-maxage=60"
  ngx.header["Cache-Tag"] = code
  ngx.shared.clicks:incr(code, 1, 0)
  return redirect(code, redis_port)
end

-- How many 7-byte codes with 100-byte targets the dict takes before it evicts one.
function M.capacity()
  local target, count = string.rep("x", 100), 0
  while links:safe_set(string.format("%07d", count), target, 3600) do count = count + 1 end
  ngx.print(count)
end

return M
