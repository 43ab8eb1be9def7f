-- For wrk: guesses codes, and never the same one twice. The argument sets this run's codes apart.
local head, tail, sent = nil, nil, 0

function init(args)
  head, tail = wrk.format("GET", "/" .. args[1] .. "COUNT"):match("^(.-)COUNT(.*)$")
end

function request()
  sent = sent + 1
  return head .. sent .. tail
end
