-- For wrk. Arguments: a record as JSON, and how many to store with each request.
local record, per_request
local made = 0

local function scattered_id()
  made = made + 1
  return ("%07x.%d"):format(math.random(0xfffffff), made)
end

function init(arguments)
  record, per_request = arguments[1], tonumber(arguments[2])
end

function request()
  if per_request == 1 then
    return wrk.format("PUT", "/v1/records/sales/" .. scattered_id(), nil, record)
  end
  local ops = {}
  for n = 1, per_request do
    ops[n] = '{"op":"put","collection":"sales","id":"' .. scattered_id() .. '","data":' .. record .. "}"
  end
  return wrk.format("POST", "/v1/transactions", nil, '{"ops":[' .. table.concat(ops, ",") .. "]}")
end

function done(summary, latency)
  local failures = 0
  for _, count in pairs(summary.errors) do
    failures = failures + count
  end
  print(("%d %d %d"):format(summary.requests, failures, latency:percentile(99)))
end
