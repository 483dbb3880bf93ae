"""Lists what model providers, SDKs, gateways and clients say when a call fails. `category_phrases` has the notation."""

from ekglog.parse.signatures.category_tools import TIMED_OUT, UNREACHABLE

# The order matters, because messages borrow each other's words: an overflow may mention a per-minute limit, a
# per-minute limit a quota, and any of them billing. The first phrases quote names of the caller's choosing.
CAUSES = f"""
[bad_request]
invalid schema for | unrecognized request argument | unsupported parameter | tool use concurrency/failed
no endpoints found that support | does not support parameters/tools/thinking | image exceeds/dimensions | array too long
max tokens is too large & !context | maximum allowed number of output tokens | range of max tokens

[rate_limit] not your usage limit

[context_overflow]
context length/window/size/limit _ exceed~/reached/overflow/full/too | context overflow~ | exceed context
exceed~/longer/greater/larger * context length/window/size/limit | model context * full/exceeded | ran out of room
max/maximum context/prompt/input/sequence/seq/model length/len/window/size | max position embeddings | n keep * n ctx
prompt/input/conversation/context/history/messages/query/text _ too long/large/big | too large for model
prompt/input/context/conversation/messages * length/tokens * too long/large | context shift is disabled
request/payload/entity/body/content _ too large/big | request size _ too large | request entity | current length is
reduce the/your length/prompt/input/message/messages/context & !per minute/min & !rate limit | range of input length
input/prompt tokens/length/size exceed~ & !per minute/min/day | input length * exceed~ | token count * exceeds
prompt/input * exceed~ * maximum/max * tokens/length & !per minute/min/day & !rate limit | prompt exceeds max
tokens * exceed~ * max/maximum num/input/prompt/context/length | total/requested tokens * exceed~ * model/maximum/max
exceed~ * model * max/maximum length/tokens | max/maximum length/tokens exceeded & model/input/prompt
exceed~ max/maximum input | exceed~ max message tokens | exceeds the maximum number of tokens | exceeds * input limit
exceeds the maximum size/allowed & request/payload & !image & !peak | request/payload size exceed~
total message size * exceeds | content length exceeds threshold | input exceeds the limit | input characters limit
exceeded model token limit | exceed/exceeds the token/context limit & !rate | max prompt tokens exceeded
token limit exceeded & !rate/quota/minute/min/day/daily/weekly/monthly/month | string above max length
tokens limit reached & !day/daily/month/monthly/minute | too many input/prompt tokens | too many total text bytes
too many tokens & total/size/prompt/request & exceed/exceeds/limit & !wait & !per | prompt/input too many tokens
too many tokens in/for the/prompt/model | too many tokens * context | messages/prompt/input resulted in # tokens
inputs tokens max new tokens must | inputs must have less than | input token count * supports
max tokens must be at least # got
上下文 & 超 | 过长 | 太长 | 超长 | 输入/token/tokens & 长度 & 超 | 超过 & 最大 长度/token/tokens | 请求体过大

[content_filter]
content filter~/policy/moderation | content management policy | responsible ai | usage policy/policies | cyber policy
violate~/violation * policy/policies/guidelines & !security/organization/org/iam | policy violation | block reason
safety system/filter/filters/reasons/policy/policies/check/checks/violation/violations | image safety
was/been/is flagged | flagged as/by/for | requires moderation | moderation & blocked/flagged/rejected/failed
blocked due/because/by/for * safety/other/recitation/blocklist/spii/guardrail/guardrails | blocked prompt
blocked by * filter/filters | safety settings/ratings & blocked | prompt/response/candidate/output/content _ blocked
finish/stop reason * safety/recitation/refusal/sensitive/blocklist/spii | refused to respond/answer/generate
inappropriate/unsafe/harmful/sensitive/prohibited content | unsafe prompt/input/output | sensitive information/words
data inspection failed | content exists risk | considered high risk | guardrail intervened | violated guardrail
input/output new sensitive | jailbreak | model refused/armor | triggered * safeguards/guardrail/filter | risk control
content/prompt * violate~ * terms | nsfw | green net
敏感 | 不安全 | 违规 | 内容审核 | 不合规 | 安全策略 | 内容安全 | 风控 | 不当内容 | 违反

[quota]
insufficient * balance/credits | insufficient quota/credit/funds | insufficient user/account quota | positive balance
not enough credits/balance/quota | quota is not enough | credit/account balance | exhausted * balance | can only afford
balance is/too insufficient/low/too/exhausted/not | remaining quota/credits/balance | credit/credits/balance * run out
out of credit/credits/quota/funds/usage | run/ran out of * credits/quota/balance | out of extra usage | more/no credits
credits exhausted/depleted | credits are/is/have * depleted/exhausted | exceeded/depleted * credits | used all * credits
used up * quota/allowance/credits/tokens | doesn t have any credits | no remaining/active credits/subscription/plan
payment required | credit/cost/inference limit | spend/spending limit/cap | budget _ exceeded/exhausted/limit
exceeded budget | billing hard limit | billing not active | billing * disabled/enabled/inactive/delinquent
billing error/issue | account is not active & billing | arrearage/arrears/overdue/unpaid | past due | good standing
add a payment method & !rate limit | purchase * credits & !rate limit | add credits/funds & !rate limit/limited
please recharge | top up & !rate limit | requires/need * paid plan/subscription | extra usage is required
per day/week/month & !requests/tokens per minute/min/second | per day & quota id | rpd/tpd | free models per day
daily/weekly/monthly * limit/limits/quota/cap/allowance/allocation/budget/usage | # hour limit | per 86400 s
calls/requests/tokens month/day & limit & !per minute | calls/requests month/day & limited to | by day & limit
limit for today | try again tomorrow | exhausted your capacity & reset after # h | trial key & calls month
session limit & reached/hit/exceeded | usage limit/limits/cap & !per minute/min | hit your limit | opus/sonnet limit
key/set limit exceeded | limit exhausted | quota & limit 0 | tokens limit exceeded & upgrade/credits | free tier only
free tier/quota/trial * exhausted/expired/ended | trial/subscription * expired/ended | plan/package _ expired
reached/hit/exceeded * plan limit/limits | premium request/requests & allowance/quota/limit | terminal quota error
usage not included
日限额 | 积分不足 | 余额 | 欠费 | 充值 | 额度 & 不足/用尽/用完/耗尽 | 配额 & 用 | 配额不足 | 资源包 | 使用上限
今日 & 上限 | 当日/每日/每月/每周 & 限 | 套餐 & 到期/过期

[overloaded]
overloaded/overload | high demand/load/traffic & !rate limit exceeded | heavy load/traffic | peak load | too busy
under high/heavy | at/over/no/insufficient capacity | out of capacity | not enough capacity | at maximum/full capacity
capacity exceeded/exhausted/constraints | capacity * unavailable/reached | server/service/system/model/servers _ busy
server/service/system is currently loading | loading model & unavailable/503 | model is loading/warming
model * is currently loading | model not ready | no slot/slots/instances available | all slots are busy
no available workers/server/servers/instances/capacity | queue _ full/exceeded | maximum pending requests
no healthy upstream | insufficient system resource | flex & resource unavailable
负载 | 繁忙 | 过载 | 访问量过大 | 拥挤 | 算力 & 不足

[rate_limit]
per minute/min/second/sec/hour & limit/limited/quota/exceeded/rate/many | per 60 s | per base model | 每分钟 | 每秒
tpm/rpm/qps/qpm/rps/itpm/otpm & limit/exceeded/reached | calls/requests/tokens minute/min/second & limit/limited
exceeded your current quota & retry in # & !retry in # h | exhausted your capacity | quota will reset after # s/m
too many concurrent | concurrency/concurrent * limit/exceeded | max/maximum * concurrency/concurrent | high concurrency
throttling allocation/rate quota | allocated quota exceeded | limit requests | limit burst rate | request rate increased
parallel request/requests limit

[quota]
exceeded _ current quota | quota exceeded/exhausted/reached & !service quota & !rate limit | no quota
quota has been/is exceeded/exhausted/used | quota is exhausted/exceeded | quota limit & reached/exceeded
exceeded/reached/exhausted your * quota & !rate limit | check your plan and billing

[rate_limit]
rate limit~/exceeded | ratelimit~ | too many requests/tokens/connections | throttling/throttled | resource _ exhausted
service quota exceeded | slow/cooling down | request/requests limit exceeded/reached | no deployments available
requests too quickly/frequently | request rate | too frequent
频率 | 频繁 | 限流 | 并发 | 速率 | 请求过多 | 请求过快 | 请求数限制

[model_not_found]
model not found/exist/exists/available/supported/open | model/deployment _ not deployed/enabled/open | no such model
unknown/invalid/unsupported/unrecognized/unavailable model & !invalid model output/response/input | not a chat model
model/models/deployment/engine * does/did not exist | model * doesn t exist | deployment not found | model * not loaded
model/models * not found & !file/module/key/tool/command/item/function/attribute | not found error * model
model * decommissioned/retired/discontinued | model * has been deprecated/removed | model * end of * life
model * is deprecated & !parameter/param/temperature/top | model deprecated | model * no longer available/supported
not a valid model | model * is not a valid | model is invalid | model id/name/identifier * invalid/unknown/incorrect
model is not supported/available & !parameter | requested model is not | ^ model * is not available ^
model * is not available/supported for/in/when/on/by & !parameter/param/tool/tools/image/feature
cannot/not find model | not found the model | unable to access/find model | publisher model & not found
no endpoints found | no models/model loaded | no healthy deployments | no allowed providers | try pulling it
no available channel/channels | no router for requested model | issue with the selected model
llm provider not provided | could not resolve the foundation model | model id * on demand throughput
invalid endpoint or model | supported * model names | requested entity was not found
模型 & 不存在/下线 | 无可用渠道 | 不支持 & 该模型 | 未找到模型 | 无效的模型

[auth]
invalid/incorrect/missing/wrong/bad/expired/no * api key/token | invalid/incorrect/missing apikey | api key not
api key/token * invalid/expired/missing/revoked/incorrect/required/disabled/leaked/suspended | provide an/your api key
api key * not valid/set/found/provided/configured | api key * must be/not | key is/was blocked/revoked
authentication error/failed/fails/failure/required/exception | auth error/failed | failed/unable to authenticate
invalid/missing/bad/no authentication/credentials/auth/authorization/bearer | unauthorized/unauthenticated
not authenticated/authorized | not logged/signed in | run login | log/sign in again | login fail/failed/required/expired
reauthentication/reauthenticate | re authenticate | could not resolve authentication | oauth authentication
oauth/access/refresh/security/bearer/session/auth/authentication token * expired/invalid/revoked/used
token _ expired/revoked/invalidated | expired token | invalid grant/organization | invalid access token | no cookie auth
token refresh failed | refresh error | failed to refresh * token | invalid/expired jwt | jwt * expired
sso session * expired | unrecognized client | access denied exception | invalid subscription key | invalid username or
invalid signature exception | signature we calculated | unable to locate credentials | could not load credentials
default credentials | credentials * invalid/expired/missing/incorrect | credentials not found | unregistered callers
organization/account/key/project * disabled/deactivated/suspended/banned | organization must be verified
country/region/location/territory * not supported | unsupported country | not available in your country/region
not/t have access to * model | permission denied error | permission denied & 403 | insufficient permissions
insufficient authentication scopes | missing scopes | credential/key/token is only authorized | not allowed to use
missing environment variable * key | ip * not allowed | access _ terminated | api has not been used in project
令牌 & 无效/过期 | 鉴权 | 认证失败 | 身份验证 | 密钥 | 未授权 | 无权 | 没有权限 | key/apikey 无效 | 无效的 api/apikey
token 非法/已过期

[server_error]
model produced invalid | invalid sequence as part of | malformed function call | while running the model
llama/model runner * terminated/stopped/crashed | engine core encountered | server encountered an error

[timeout] {TIMED_OUT}
request/connection/idle/stream/upstream/headers/body/socket/api/pool/handshake/litellm timeout | deadline expired
timeout occurred/awaiting/waiting/while/reached | gateway time out | time out & request/connection/read | due to timeout
esockettimedout | took too long | respond in time | stream stalled | no response * within # | operation was timeout
exceeded the time limit | time limit exceeded

[network] {UNREACHABLE}
connection refused/reset/aborted/closed/failed/lost/failure/broken/termination & !upstream connect error
connection error & !litellm api connection error | exception/endpoint connection error | connection attempts failed
connect error & !upstream connect error | connection was * closed/reset/lost | network failure/connection
econnaborted/epipe/goaway | und err socket | failed to fetch/establish | cannot to connect | dns error/lookup
tls handshake | ssl routines | x 509 | unable to get local issuer | unable to verify the first
certificate/cert has expired | proxy/protocol/transport error | remote/server disconnected | peer/forcibly closed
other side closed | socket/websocket * closed/disconnected | incomplete chunked/read | chunked encoding error
stream disconnected & !processing your request & !internal/server error | stream closed before | premature close
stream/response ended unexpectedly/prematurely/without | error sending request | error decoding response body
type error terminated | unexpected eof | received from peer | httpx read/write error | unknown host exception
网络错误 | 网络异常 | 连接失败 | 连接被 | 连接中断 | 连接重置 | 连接错误
"""

# The general words that a cause would have been wrapped in.
ENVELOPES = """
[bad_request]
unsupported/unknown/unrecognized/invalid/missing parameter/parameters/param/params/value/argument/field/schema
field required | extra inputs | tool use ids | must be followed by | roles must alternate | does not support
messages # content/role | content blocks must | thinking block/blocks | tool call id | invalid image/base/role/type
function response/call turn/parts | invalid json payload | input should be | must be non empty
array/string too long/short

[overloaded] service/temporarily/currently/status/code unavailable | 服务不可用 | 暂时不可用

[server_error]
internal server/error/failure | server error/exception | server had an error | bad gateway | service/status internal
error occurred while processing | upstream connect/error | unexpected error during processing | engine dead
runner * terminated/stopped/crashed | model has crashed | out of memory | cuda error | more system memory
type api error | model error exception | model stream error | web server is | 内部/服务/系统 错误/异常 | 服务器错误

[auth] forbidden | permission denied/error | access denied | not/t have permission/access | invalid token/key

[bad_request]
bad/invalid request | validation exception/error/failed | unprocessable | malformed | failed precondition
参数 | 格式错误 | 格式不正确 | 非法请求
"""

# The last resort, when there is not even a status.
HINTS = """
[context_overflow] context length/window/size | token limit | tokens/prompt & exceed~
[content_filter] safety | moderation | refusal | guardrail | recitation | blocked & content/prompt/response
[quota] quota | billing | credit/credits | balance | subscription | upgrade your plan | 配额 | 额度
[overloaded] capacity | busy
[rate_limit] limit reached/exceeded | concurrency
[timeout] timeout
[network] connection | network | socket | ssl | tls | dns | eof | broken pipe | ^ terminated ^
[auth] credential/credentials | authentication | authorization | api key | login
[model_not_found] not found error | resource not found | model & deprecated/unknown
[server_error] unexpected error | something went wrong
[bad_request]
invalid | unsupported | not supported/allowed/permitted/valid/specified | must | required | requires | missing
cannot be/both | failed to deserialize/parse | too long/large/many | expected * but/got | only supported
unexpected value/role/field/keyword/argument | not process/decode/download image/file/pdf | a maximum of #
function/tool call/output/result/choice | item * not found | duplicate | out of range | is empty | should be
[server_error] provider returned error | empty response | unavailable
"""

# Any other status from 400 to 499 is a bad request, and from 500 to 599 a server error.
STATUSES = {
    "auth": (401, 403),
    "quota": (402,),
    "model_not_found": (404, 410),
    "network": (407,),
    "timeout": (408, 504, 522, 524),
    "context_overflow": (413,),
    "server_error": (424,),
    "rate_limit": (429,),
    "content_filter": (451,),
    "overloaded": (498, 503, 529),
    "unknown": (499,),
}

# Signs that a text of unknown origin came from a model call.
MODEL_CALL = """
api error | api call/status error | litellm | error code # | invalid/bad request error | chat completions | llm
openai/anthropic/gemini/groq/mistral/deepseek/openrouter/ollama/cohere & !module/package/import/command/file
open ai error/exception/api | bedrock | vertex | generativelanguage | generative ai | invoke model | converse
validation exception | llama runner | tool use/calls/call/choice/result & !tool use error | max tokens
max completion/output tokens | this model | messages # | input/prompt/output tokens & !no such | api key & !key error
chat/generate content | finish reason | v 1 messages | request contains an invalid | status invalid argument
processing your request | assistant/system/user message/messages/role
"""
# Weaker signs, which count only when no rule for tools applies.
MODEL_WORDS = """
model | tokens | prompt | assistant | thinking | reasoning | temperature | anthropic | completion | completions
tools | tool output/names | function call | cache control | request body | process image
"""
