"""Lists what model providers, SDKs, gateways and clients say when a call fails. `category_phrases` has the notation.

The order matters, because messages borrow each other's words: an overflow may mention a per-minute limit, a per-minute
limit a quota, and any of them billing. A cause comes before the envelope that it arrives in.
"""

CLEAR = (
    # These quote names of the caller's choosing, or borrow another category's words.
    (
        "bad_request",
        """
        invalid schema for | unrecognized request argument | unsupported parameter | tool use concurrency
        tool use failed | no endpoints found that support | does not support parameters/tools/thinking | image exceeds
        image dimensions | max tokens is too large & !context | maximum allowed number of output tokens | array too long
        range of max tokens
        """,
    ),
    ("rate_limit", "not your usage limit"),
    (
        "context_overflow",
        """
        context length/window/size/limit exceeded/exceeds/reached/overflow/full | context window is full/too
        exceed/exceeds/exceeded/exceeding * context length/window/size/limit | exceed context
        context overflow/overflows | maximum/max context length/window/size | maximum/max prompt/input/sequence length
        maximum model length | prompt/input/conversation/context/history too long/large/big | max model len
        prompt/input/conversation/context/history/messages is/was/are too long/large/big
        request/payload/entity/body too large/big | request body/size/payload is too large | request entity
        reduce the/your length/prompt/input/message/messages/context & !per minute/min & !rate limit
        input/prompt token count * exceeds
        input/prompt tokens/length/size exceed/exceeds/exceeded & !per minute/min/day
        prompt/input * exceeds/exceed/exceeded * maximum/max * tokens/length & !per minute/min/day & !rate limit
        too many input/prompt tokens | too many total text bytes | exceeded model token limit
        token limit exceeded & !rate/quota/minute/min/day/daily/weekly/monthly/month
        exceeds the maximum number of tokens | exceeds the maximum size/allowed & request/payload & !image & !peak
        range of input length | inputs tokens max new tokens must | inputs must have less than
        tokens limit reached & !day/daily/month/monthly/minute | longer/greater/larger than * context length/window/size
        larger context length | ran out of room | too large for model | payload size exceeds
        request size exceeded/exceeds | total message size * exceeds
        too many tokens & total/size/prompt/request & exceed/exceeds/limit & !wait & !per | string above max length
        max prompt tokens exceeded | prompt exceeds max | input length * exceeds/exceed
        exceed/exceeds max message tokens | prompt/input/context/conversation/messages * tokens * too long/large
        prompt/input/query/text is too long/large | max/maximum length/tokens exceeded & model/input/prompt
        exceed/exceeds/exceeded * model * max/maximum length/tokens | max seq len | max position embeddings
        input token count * supports | exceeds/exceed the token/context limit & !rate
        tokens * exceed/exceeds * max/maximum num/input/prompt/context/length | exceeds * input limit
        prompt/input too many tokens | context size/length/window has been exceeded
        too many tokens in/for the/prompt/model | content too large | current length is
        messages/prompt/input resulted in # tokens | model context * full/exceeded | context shift is disabled
        n keep * n ctx | input characters limit | exceed/exceeds max/maximum input | input exceeds the limit
        content length exceeds threshold
        input/prompt/context * length/tokens too long/large | token count * exceeds | too many tokens * context
        total/requested tokens * exceed/exceeds/exceeded * model/maximum/max | max tokens must be at least # got
        上下文 & 超 | 过长 | 太长 | 输入 & 长度 & 超 | token & 长度 & 超 | 超长 | 超过 & 最大长度 | 超过 & 最大token
        请求体过大
        """,
    ),
    (
        "content_filter",
        """
        content filter/filtered/filtering/filters/policy/moderation | content management policy | responsible ai
        violate/violates/violating/violated/violation * policy/policies/guidelines & !security/organization/org/iam
        usage policy/policies | policy violation | safety system/filter/filters/reasons/policy/policies/check/checks
        was/been/is flagged | flagged as/by/for | moderation blocked | requires moderation | prohibited content
        blocked due/because/by/for * safety/other/recitation/blocklist/spii/guardrail/guardrails | block reason
        finish/stop reason * safety/recitation/refusal/sensitive/blocklist/spii
        prompt/response/candidate/output was blocked | inappropriate/unsafe/harmful/sensitive content
        data inspection failed | content exists risk | considered high risk | guardrail intervened | violated guardrail
        blocked prompt | input/output new sensitive | sensitive information/words | jailbreak | image safety
        safety violation/violations | content blocked | content was/is blocked
        moderation & blocked/flagged/rejected/failed | blocked by * guardrail/filter/filters/moderation
        safety settings & blocked | sensitive content detected | safety ratings & blocked
        refused to respond/answer/generate | model refused | model armor | triggered * safeguards/guardrail/filter
        risk control | unsafe prompt/input/output | cyber policy | nsfw | green net
        content/prompt * violate/violates * terms | for safety reasons
        敏感 | 不安全 | 违规 | 内容审核 | 不合规 | 安全策略 | 内容安全 | 风控 | 不当内容 | 违反
        """,
    ),
    (
        "quota",
        """
        insufficient quota/balance/credit/credits/funds | insufficient user/account quota/balance
        not enough credits/balance/quota | credit/account balance | balance is/too insufficient/low/too/exhausted/not
        out of credit/credits/quota/funds/usage | more credits | credits exhausted/depleted
        credits are/is/have * depleted/exhausted | no credits | out of extra usage | used all * credits
        exceeded/depleted * credits | payment required | credit limit | doesn t have any credits
        spend/spending limit/cap | billing hard limit | billing not active
        billing * disabled/enabled/inactive/delinquent | budget exceeded | budget has been exceeded | exceeded budget
        arrearage | arrears | overdue | good standing | per day/week/month & !requests/tokens per minute/min/second
        per day & quota id | rpd | tpd | free models per day
        daily/weekly/monthly * limit/limits/quota/cap/allowance/allocation/budget/usage | # hour limit
        session limit & reached/hit/exceeded | usage limit/limits/cap & !per minute/min | hit your limit
        opus/sonnet limit | key limit exceeded | quota & limit 0 | tokens limit exceeded & upgrade/credits
        free tier/quota/trial * exhausted/expired/ended | trial key & calls month
        plan/subscription/package has expired | premium request/requests & allowance/quota/limit | terminal quota error
        exhausted your capacity & reset after # h | limit exhausted | positive balance
        add a payment method & !rate limit | per 86400 s | by day & limit
        calls/requests/tokens month/day & limit & !per minute | set limit exceeded | inference limit
        account is not active & billing | billing error/issue | please recharge | top up & !rate limit
        purchase * credits & !rate limit | add credits/funds & !rate limit/limited | quota is not enough
        remaining quota/credits/balance | can only afford | no remaining/active credits/subscription/plan
        used up * quota/allowance/credits/tokens | usage not included | extra usage is required
        run/ran out of * credits/quota/balance | trial/subscription * expired/ended | limit for today
        try again tomorrow | unpaid | past due | free tier only | reached/hit/exceeded * plan limit/limits | cost limit
        budget limit/exhausted | exhausted * balance
        insufficient * balance/credits | credit/credits/balance * run out | requires/need * paid plan/subscription
        calls/requests month/day & limited to
        日限额 | 积分不足 | 余额 | 欠费 | 充值 | 额度 & 不足 | 额度 & 用尽 | 额度 & 用完 | 额度 & 耗尽 | 配额 & 用
        配额不足 | 资源包 | 使用上限 | 今日 & 上限 | 当日 & 限 | 每日 & 限 | 每月 & 限 | 每周 & 限 | 套餐 & 到期
        套餐 & 过期
        """,
    ),
    (
        "overloaded",
        """
        overloaded | overload | high demand/load/traffic & !rate limit exceeded
        heavy load/traffic | peak load | capacity exceeded
        at/over capacity | no/insufficient capacity | out of capacity | capacity exhausted/constraints | too busy
        server/service/system/model busy | server/service/system/model/servers is/are busy
        server/service/system/model is currently busy/loading | loading model & unavailable/503
        model is loading/warming | model not ready | no slot/slots available | queue is full | maximum pending requests
        queue exceeded | no healthy upstream | no instances available | model * is currently loading
        all slots are busy | capacity * unavailable/reached | not enough capacity | insufficient system resource
        under high/heavy | no available workers/server/servers/instances/capacity | flex & resource unavailable
        at maximum/full capacity
        负载 | 繁忙 | 过载 | 访问量过大 | 拥挤 | 算力 & 不足
        """,
    ),
    (
        "rate_limit",
        """
        per minute/min/second/sec/hour & limit/limited/quota/exceeded/rate/many
        tpm/rpm/qps/qpm/rps/itpm/otpm & limit/exceeded/reached
        exceeded your current quota & retry in # & !retry in # h | exhausted your capacity | too many concurrent
        concurrency/concurrent * limit/exceeded | high concurrency | throttling allocation/rate quota
        allocated quota exceeded | max/maximum * concurrency/concurrent
        calls/requests/tokens minute/min/second & limit/limited | limit requests | limit burst rate
        per base model | parallel request/requests limit | quota will reset after # s/m | per 60 s
        request rate increased
        每分钟 | 每秒
        """,
    ),
    (
        "quota",
        """
        exceeded your current quota | exceeded current quota
        quota exceeded/exhausted/reached & !service quota & !rate limit | quota has been/is exceeded/exhausted/used
        quota is exhausted/exceeded | exceeded/reached/exhausted your * quota & !rate limit
        check your plan and billing | no quota | quota limit & reached/exceeded
        """,
    ),
    (
        "rate_limit",
        """
        rate limit/limits/limited/limiting/exceeded | ratelimit | ratelimited | too many requests/tokens/connections
        throttling | throttled | resource exhausted | resource has been exhausted | service quota exceeded | slow down
        request/requests limit exceeded/reached | no deployments available | cooling down
        requests too quickly/frequently | request rate | too frequent
        频率 | 频繁 | 限流 | 并发 | 速率 | 请求过多 | 请求过快 | 请求数限制 | 每分钟
        """,
    ),
    (
        "model_not_found",
        """
        model not found/exist/exists/available/supported
        unknown/invalid/unsupported model & !invalid model output/response/input
        model/models/deployment/engine * does/did not exist | model * doesn t exist | no such model
        deployment not found | model/models * not found & !file/module/key/tool/command/item/function/attribute
        not found error * model | model * decommissioned/retired/discontinued | model * has been deprecated/removed
        model * end of * life | model * is deprecated & !parameter/param/temperature/top
        model * no longer available/supported | not a valid model | model identifier is invalid | no endpoints found
        try pulling it | no models/model loaded | could not find model | requested model is not
        model is not supported/available & !parameter | issue with the selected model | llm provider not provided
        no healthy deployments | cannot find model | not found the model | unable to access/find model
        publisher model & not found | model id/name * invalid/unknown/incorrect
        model/deployment not/is not deployed/enabled/open | model not open | unavailable model | model deprecated
        no allowed providers
        model * is not available/supported for/in/when/on/by & !parameter/param/tool/tools/image/feature
        no available channel/channels | could not resolve the foundation model | model id * on demand throughput
        no router for requested model | unrecognized model | invalid endpoint or model | model * is not a valid
        ^ model * is not available ^ | model is invalid | not a chat model
        model * not loaded | supported * model names | requested entity was not found
        模型不存在 | 模型 & 不存在 | 无可用渠道 | 模型 & 下线 | 不支持 & 该模型 | 未找到模型 | 无效的模型
        """,
    ),
    (
        "auth",
        """
        invalid/incorrect/missing/wrong/bad/expired/no * api key/token | invalid/incorrect/missing apikey
        api key/token * invalid/expired/missing/revoked/incorrect/required/disabled/leaked/suspended | api key not
        api key * not valid/set/found/provided/configured | api key * must be set | provide an/your api key
        authentication error/failed/fails/failure/required/exception | auth error/failed | failed/unable to authenticate
        invalid/missing/bad/no authentication/credentials/auth/authorization/bearer | unauthorized | unauthenticated
        not authenticated/authorized | not logged/signed in | run login | log/sign in again
        could not resolve authentication
        oauth/access/refresh/security/bearer/session/auth/authentication token * expired/invalid/revoked/used
        token expired/revoked/invalidated | token has/is expired | expired token | invalid grant | invalid access token
        unrecognized client | access denied exception | invalid subscription key | invalid signature exception
        unable to locate credentials | default credentials | could not load credentials | signature we calculated
        organization/account/key/project * disabled/deactivated/suspended/banned | organization must be verified
        country/region/location/territory * not supported | unsupported country | not/t have access to * model
        permission denied error | insufficient authentication scopes | missing scopes | permission denied & 403
        credential/key/token is only authorized | reauthentication | reauthenticate | re authenticate
        login fail/failed/required/expired | credentials * invalid/expired/missing/incorrect | credentials not found
        no credentials | token refresh failed | refresh error | failed to refresh * token | api key * must be/not
        unregistered callers | invalid/expired jwt | jwt * expired | sso session * expired
        missing environment variable * key | no cookie auth | not allowed to use | not available in your country/region
        ip * not allowed | insufficient permissions | access terminated | access was terminated
        api has not been used in project | invalid organization
        key is/was blocked/revoked | token has been invalidated/revoked | oauth authentication | invalid username or
        令牌 & 无效 | 令牌 & 过期 | 鉴权 | 认证失败 | 身份验证 | 密钥 | 未授权 | 无权 | 没有权限 | key无效 | 无效的api
        token非法 | token已过期
        """,
    ),
    (
        "server_error",
        """
        model produced invalid | invalid sequence as part of | malformed function call | while running the model
        llama/model runner * terminated/stopped/crashed | engine core encountered | server encountered an error
        """,
    ),
    (
        "timeout",
        """
        timed out | deadline exceeded/expired | gateway time out | timeout error/exception/exceeded/occurred/awaiting
        gateway/request/read/connect/connection/idle/stream/upstream/headers/body/socket/api/pool/handshake timeout
        etimedout | esockettimedout | timeout of # | timeout after | due to timeout | i o timeout | took too long
        respond in time | litellm timeout | time out & request/connection/read | stream stalled | no response * within #
        timeout waiting/while/reached
        operation was timeout | exceeded the time limit | time limit exceeded
        超时
        """,
    ),
    (
        "network",
        """
        econnreset | econnrefused | econnaborted | enotfound | eai again | ehostunreach | enetunreach | und err socket
        connection refused/reset/aborted/closed/failed/lost/failure/broken/termination & !upstream connect error
        connection error & !litellm api connection error | exception connection error
        connect error & !upstream connect error | socket hang up | fetch failed | failed to fetch
        network error/failure | unable/failed/cannot to connect | cannot/not/t connect to | no such host
        no route to host | getaddrinfo | name or service not known | name resolution | could not resolve host
        nodename nor servname | dns error/lookup | network/host is unreachable | ssl error | tls handshake
        certificate verify/verification failed | x 509 | self signed certificate | unable to get local issuer
        unable to verify the first | certificate has expired | proxy error | remote protocol error | remote disconnected
        server disconnected | peer closed | other side closed | incomplete chunked/read | chunked encoding error
        premature close | stream disconnected & !processing your request & !internal/server error
        error sending request | dial tcp | forcibly closed | connection was * closed/reset/lost | type error terminated
        connection attempts failed | failed to establish | error decoding response body | net err | unexpected eof
        received from peer | goaway | stream closed before | stream ended unexpectedly/prematurely/without | epipe
        socket * closed/disconnected | websocket * closed | cert has expired | ssl routines | protocol error
        httpx read/write error | response ended prematurely | unknown host exception | network connection
        endpoint connection error | transport error
        网络错误 | 网络异常 | 连接失败 | 连接被 | 无法连接 | 连接中断 | 连接重置 | 连接错误
        """,
    ),
)
