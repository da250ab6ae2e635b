-- For wrk. Arguments: a record as JSON, how many to store with each request, and whether amounts and tills vary.
-- A fourth names a file of requests to send instead, each without its body and with a zero byte after it.
local record, per_request, varies, heads
local made = 0

local function scattered_id()
  made = made + 1
  return ("%07x.%d"):format(math.random(0xfffffff), made)
end

function init(arguments)
  record, per_request, varies = arguments[1], tonumber(arguments[2]), arguments[3] == "true"
  if arguments[4] then
    heads = io.open(arguments[4]):read("*a"):gmatch("%Z+")
  end
  if varies then
    record = record:gsub('"till":"[^"]*"', '"till":"till-%%d"'):gsub('"amount":%d+', '"amount":%%d')
  end
end

local function next_record()
  return varies and record:format(math.random(3), math.random(100000)) or record
end

function request()
  if heads then
    return heads() .. record
  end
  if per_request == 1 then
    return wrk.format("PUT", "/v1/records/sales/" .. scattered_id(), nil, next_record())
  end
  local ops = {}
  for n = 1, per_request do
    ops[n] = '{"op":"put","collection":"sales","id":"' .. scattered_id() .. '","data":' .. next_record() .. "}"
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
