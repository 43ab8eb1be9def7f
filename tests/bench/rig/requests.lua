-- For wrk: sends the paths in a file in turn, built beforehand, and prints a summary as JSON.
-- A path may be followed by a tab and a User-Agent.
local requests, count, sent = {}, 0, 0

function init(args)
  local head, tail = wrk.format("GET", "/PATH"):match("^(.-)/PATH(.*)$")
  for line in io.lines(args[1]) do
    local path, agent = line:match("^([^\t]*)\t?(.*)$")
    count = count + 1
    requests[count] = head .. path ..
        (agent == "" and tail or tail:gsub("User%-Agent: [^\r]*", "User-Agent: " .. agent))
  end
end

function request()
  sent = sent % count + 1
  return requests[sent]
end

function done(summary)
  local e = summary.errors
  print(string.format('{"requests": %d, "errors": %d}', summary.requests,
                      e.connect + e.read + e.write + e.status + e.timeout))
end
