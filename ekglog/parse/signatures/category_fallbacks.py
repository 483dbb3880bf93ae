"""Lists what decides a model call's category when its message names no cause. `category_phrases` has the notation."""

# The general words that a cause would have been wrapped in.
ENVELOPES = (
    (
        "bad_request",
        """
        unsupported/unknown/unrecognized/invalid/missing parameter/parameters/param/params/value/argument/field/schema
        field required | extra inputs | tool use ids | must be followed by | roles must alternate | does not support
        messages # content/role | content blocks must | thinking block/blocks | tool call id
        function response/call turn/parts | invalid json payload | input should be | must be non empty
        array/string too long/short | invalid image/base/role/type
        """,
    ),
    (
        "overloaded",
        "service unavailable | temporarily/currently unavailable | status/code unavailable | 服务不可用 | 暂时不可用",
    ),
    (
        "server_error",
        """
        internal server/error/failure | server error/exception | server had an error | bad gateway | service internal
        error occurred while processing | upstream connect/error | unexpected error during processing | status internal
        runner * terminated/stopped/crashed | model has crashed | out of memory | cuda error | more system memory
        type api error | model error exception | model stream error | web server is | engine dead
        内部错误 | 服务异常 | 服务器错误 | 系统错误 | 内部异常 | 系统异常 | 服务错误
        """,
    ),
    ("auth", "forbidden | permission denied/error | access denied | not/t have permission/access | invalid token/key"),
    (
        "bad_request",
        """
        bad request | invalid request | validation exception/error/failed | unprocessable | malformed
        failed precondition
        参数 | 格式错误 | 格式不正确 | 非法请求
        """,
    ),
)

# The last resort, when there is not even a status.
HINTS = (
    ("context_overflow", "context length/window/size | token limit | tokens/prompt & exceed/exceeds/exceeded"),
    ("content_filter", "safety | moderation | refusal | guardrail | recitation | blocked & content/prompt/response"),
    ("quota", "quota | billing | credit/credits | balance | subscription | upgrade your plan | 配额 | 额度"),
    ("overloaded", "capacity | busy"),
    ("rate_limit", "limit reached/exceeded | concurrency"),
    ("timeout", "timeout"),
    ("network", "connection | network | socket | ssl | tls | dns | eof | broken pipe | ^ terminated ^"),
    ("auth", "credential/credentials | authentication | authorization | api key | login"),
    ("model_not_found", "not found error | resource not found | model & deprecated/unknown"),
    ("server_error", "unexpected error | something went wrong"),
    (
        "bad_request",
        """
        invalid | unsupported | not supported/allowed/permitted/valid/specified | must | required | requires | missing
        cannot be/both | failed to deserialize/parse | too long/large/many | expected * but/got | only supported
        unexpected value/role/field/keyword/argument | not process/decode/download image/file/pdf | a maximum of #
        function/tool call/output/result/choice | item * not found | duplicate | out of range | is empty | should be
        """,
    ),
    ("server_error", "provider returned error | empty response | unavailable"),
)

# Signs that a text of unknown origin came from a model call.
MODEL_CALL = (
    (
        "llm",
        """
        api error | api call/status error | litellm | error code # | invalid request error | bad request error
        chat completions | open ai error/exception/api
        openai/anthropic/gemini/groq/mistral/deepseek/openrouter/ollama/cohere & !module/package/import/command/file
        bedrock | vertex | generativelanguage | generative ai | invoke model | converse | validation exception
        llama runner | tool use/calls/call/choice/result & !tool use error | max tokens | max completion/output tokens
        this model | messages # | input/prompt/output tokens & !no such | api key & !key error | llm
        chat/generate content | finish reason | v 1 messages | request contains an invalid | status invalid argument
        processing your request | assistant/system/user message/messages/role
        """,
    ),
)

# Weaker signs, which count only when no rule for tools applies.
MODEL_WORDS = (
    (
        "llm",
        """
        model | tokens | prompt | assistant | thinking | reasoning | temperature | anthropic | completion | completions
        tools | tool output/names | function call | cache control | request body | process image | generate content
        """,
    ),
)

BY_STATUS = {
    401: "auth",
    402: "quota",
    403: "auth",
    404: "model_not_found",
    407: "network",
    408: "timeout",
    410: "model_not_found",
    413: "context_overflow",
    424: "server_error",
    429: "rate_limit",
    451: "content_filter",
    498: "overloaded",
    499: "unknown",
    503: "overloaded",
    504: "timeout",
    522: "timeout",
    524: "timeout",
    529: "overloaded",
}
