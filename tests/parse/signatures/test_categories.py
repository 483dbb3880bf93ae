import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ekglog.core.kinds import Category
from ekglog.parse.signatures import category_providers, category_tools
from ekglog.parse.signatures.categories import categorize
from ekglog.parse.signatures.category_phrases import SearchText

# One message a line, under its category. `⏎` is a line end inside a message.
PROVIDER_ERRORS = """
[rate_limit]
This request would exceed the rate limit for your organization of 40,000 input tokens per minute. Reduce the prompt length or the maximum tokens requested, or try again later.
Number of request tokens has exceeded your per-minute rate limit; see the response headers for current usage.
Rate limit reached for o3 on requests per min (RPM): Limit 3. You can increase your rate limit by adding a payment method.
An error occurred (ThrottlingException) when calling the Converse operation: Too many tokens, please wait before trying again.
Resource has been exhausted (e.g. check quota).
You exceeded your current quota. Quota exceeded for metric: free_tier_input_token_count, limit: 250000⏎Please retry in 41.3s.
You are using a Trial key, which is limited to 40 API calls / minute.
Tokens per minute limit exceeded - too many tokens processed. code: token_quota_exceeded
Allocated quota exceeded, please increase your quota limit. Throttling.AllocationQuota
API Error: Server is temporarily limiting requests (not your usage limit)
Your account reached max organization concurrency: 1
Request was throttled. Your rate limit is reduced to 6 requests per minute while you have less than $5 in credit.
Sorry, you have exceeded your Copilot token usage. Error Code: rate_limited
litellm.RateLimitError: Max parallel request limit reached. Crossed TPM / RPM limit
Quota exceeded for online_prediction_requests_per_base_model. Please submit a quota increase request.
您当前使用该API的并发数过高，请降低并发
429 status code (no body)
[quota]
RateLimitError: You exceeded your current quota, please check your plan and billing details. insufficient_quota
Rate limit reached for gpt-4.1 on requests per day (RPD): Limit 200, Used 200. Please try again in 7m12s.
Rate limit of 50 per 86400s exceeded for UserByModelByDay. Please wait 3011 seconds before retrying.
You have exceeded token rate limit of your current pricing tier. Please retry after 86400 seconds.
Claude AI usage limit reached|1760000000
5-hour limit reached ∙ resets 3pm
You've hit your limit · resets 11pm (Europe/Oslo)
You have exhausted your capacity on this model. Your quota will reset after 3h2m9s.
You have exceeded your monthly included credits for Inference Providers.
This request requires more credits, or fewer max_tokens. You requested up to 32000 tokens, but can only afford 900.
You are using a Trial key, which is limited to 1000 API calls / month.
Budget has been exceeded! Current cost: 10.2, Max budget: 10.0
This API method requires billing to be enabled.
you have used up your daily free allocation of 10,000 neurons
Your account is not active, please check your billing details on our website.
Your account has reached the set inference limit for the model, and the model service has been paused. SetLimitExceeded
Token quota is not enough
该令牌额度已用尽
{"message": "\\u8d26\\u6237\\u4f59\\u989d\\u4e0d\\u8db3"}
[auth]
Missing bearer or basic authentication in header
You didn't provide an API key. You need to provide your API key in an Authorization header.
API key not valid. Please pass a valid API key. INVALID_ARGUMENT
Access denied due to invalid subscription key or wrong API endpoint.
This organization has been disabled.
This credential is only authorized for use with Claude Code and cannot be used for other API requests.
You don't have access to the model with the specified model ID.
User location is not supported for the API use. FAILED_PRECONDITION
The api_key client option must be set either by passing api_key to the client or by setting the OPENAI_API_KEY environment variable
Your API key was reported as leaked. Please use another API key.
login fail: Please carry the API secret key in the 'Authorization' field of the request header
Reauthentication is needed. Please run `gcloud auth application-default login`.
Error code: 401 - {'error': {'message': 'User not found.'}}
无效的令牌
[context_overflow]
Request too large for gpt-4.1 on tokens per min (TPM): Limit 30000, Requested 52000. The input or output tokens must be reduced. rate_limit_exceeded
The input token count (1200293) exceeds the maximum number of tokens allowed (1048576).
input length and `max_tokens` exceed context limit: 190000 + 21333 > 200000
ValidationException: Input is too long for requested model.
prompt token count of 140210 exceeds the limit of 128000
too many tokens: total number of tokens in the prompt cannot exceed 4081 - received 6000.
The decoder prompt (length 9000) is longer than the maximum model length of 8192.
Invalid request: Your request exceeded model token limit: 262144
invalid params, context window exceeds limit (2013)
Total tokens of image and text exceed max message tokens.
Please reduce the length of the messages or completion.
Unable to submit request because the input token count is 40000 but model only supports up to 32768.
Input tokens exceed the configured limit of 272000 tokens.
length of prompt_tokens (40000) must be less than max_seq_len (32768).
The estimated number of input and maximum output tokens (9000) exceeded this model context window limit (8192).
输入内容超过模型最大长度限制
[overloaded]
The model is overloaded. Please try again later. UNAVAILABLE
No capacity available for model gemini-3-pro on the server. RESOURCE_EXHAUSTED
RateLimitError: The engine is currently overloaded, please try again later
We're experiencing high traffic right now! Please try again soon.
ServiceUnavailableException: Bedrock is unable to process your request.
server busy, please try again. maximum pending requests exceeded
Model org/tiny is currently loading
当前分组上游负载已饱和，请稍后再试
[server_error]
502 Bad Gateway
an error was encountered while running the model: unexpected EOF
litellm.APIConnectionError: Ollama_chatException - llama runner process has terminated: exit status 2
An internal error has occurred. Please retry or report it.
The model produced invalid content. Consider modifying your prompt if you are seeing this error persistently.
{"type":"error","error":{"type":"api_error","message":"unknown error (1000)"}}
服务内部错误
[timeout]
ModelTimeoutException: Model has timed out in processing the request.
stream disconnected before completion: idle timeout waiting for SSE
TypeError: fetch failed: UND_ERR_HEADERS_TIMEOUT
524: A timeout occurred
请求超时
[network]
openai.APIConnectionError: Connection error.
litellm.InternalServerError: OpenAIException - Connection error.
stream disconnected before completion: stream closed before response.completed
getaddrinfo ENOTFOUND api.example.com
Post "https://llm.example.com/v1/chat/completions": unexpected EOF
Could not connect to the endpoint URL
stream error: stream ID 3; INTERNAL_ERROR; received from peer
[content_filter]
The response was filtered due to the prompt triggering Azure OpenAI's content management policy.
Your request was rejected as a result of our safety system.
Candidate was blocked due to RECITATION
InternalError.Algo.DataInspectionFailed: Input data may contain inappropriate content.
Claude Code is unable to respond to this request, which appears to violate our Usage Policy.
Content violates usage guidelines. Failed check: SAFETY_CHECK_TYPE_BIO
[model_not_found]
The model `gpt-9` does not exist or you do not have access to it.
The API deployment for this resource does not exist.
Publisher Model `projects/demo-1/locations/us-east5/publishers/anthropic/models/claude-3-5-sonnet-v2@20241022` was not found or your project does not have access to it.
vendor/big-1 is not a valid model ID
The 'gpt-4.1' model is not supported when using Codex with a ChatGPT account.
Invalid model name passed in model=fast. Call `/v1/models` to view available models for your key.
Model Not Exist
Not found the model kimi-9 or Permission denied
Unable to access model org/big-1. Please visit the list of supported models.
This model version has reached the end of its life.
当前分组 default 下对于模型 gpt-9 无可用渠道
[bad_request]
messages.3: `tool_use` ids were found without `tool_result` blocks immediately after
Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.
max_tokens: 100000 > 64000, which is the maximum allowed number of output tokens for this model
max_tokens is too large: 9000. This model supports at most 4096 completion tokens.
Invalid schema for function 'get_billing_quota': 'timeout' is not of type 'object'.
Error code: 400 - Unrecognized request argument supplied: request_timeout
messages.1.content.0.image.source.base64: image exceeds 5 MB maximum
registry.ollama.ai/library/tiny:latest does not support tools
No endpoints found that support tool use.
Invalid 'tools': array too long. Expected an array with maximum length 128.
Failed to call a function. Please adjust your prompt. tool_use_failed
API Error: 400 due to tool use concurrency issues.
Conversation roles must alternate user/assistant/user/assistant
text content blocks must be non-empty
`temperature` and `top_p` cannot both be specified for this model.
No tool output found for function call call_1.
"""  # noqa: E501

TOOL_OUTPUTS = """
[not_found]
zsh: command not found: pnpm
Traceback (most recent call last):⏎  File "a.py", line 429, in <module>⏎    import openai  # rate limit⏎ModuleNotFoundError: No module named 'openai'
cat: src/rate_limit.py: No such file or directory
ls: cannot access 'models/quota.json': No such file or directory
npm error Missing script: "lint"
curl: (22) The requested URL returned error: 404
fatal: bad revision 'main~9'
[permission]
mkdir: cannot create directory '/opt/x': Permission denied
Error: EACCES: permission denied, open '/etc/hosts'
[test_failure]
FAILED tests/test_api.py::test_rate_limit - assert 200 == 429
--- FAIL: TestRetry (0.01s)⏎    retry_test.go:12: got 429 Too Many Requests, want 200⏎FAIL
Tests:       2 failed, 9 passed, 11 total⏎connection refused
test result: FAILED. 3 passed; 1 failed
[build_error]
src/a.ts(429,3): error TS2304: Cannot find name 'rateLimit'.
./main.go:7:2: undefined: quota
main.c:3:9: fatal error: zlib.h: No such file or directory
[lint_error]
app.py:1:8: F401 `os` imported but unused
✖ 3 problems (3 errors, 0 warnings)
[edit_mismatch]
String to replace not found in file.⏎String: raise RateLimitError("429")
error: patch failed: a.py:3
[permission]
File C:\\app\\run.ps1 cannot be loaded because running scripts is disabled on this system.
[not_found]
zsh: no matches found: *.log
xcrun: error: invalid active developer path (/Library/Developer/CommandLineTools)
The system cannot find the path specified.
'make' is not recognized as an internal or external command, operable program or batch file.
[conflict]
The process cannot access the file because it is being used by another process.
[usage]
sed: 1: "notes.txt": invalid command code n
sed: 1: "pom.xml": extra characters at the end of p command
sed: 1: "app.py": command a expects \\ followed by text
sed: 1: "tests/a.py": undefined label 'ests/a.py'
sed: 1: "setup.py": unterminated substitute pattern
sed: 1: "s/a/b/c/": bad flag in substitute command: 'c'
sed: -e expression #1, char 7: unterminated `s' command
date: illegal option -- d
head: illegal line count -- -1
find: -printf: unknown primary or operator
awk: syntax error at source line 1⏎awk: illegal statement at source line 1
(eval):1: read-only variable: status
zsh: parse error near `done'
(eval):3: parse error in command substitution
zsh: bad substitution
(eval):1: unmatched "
At line:1 char:6⏎The token '&&' is not a valid statement separator in this version.
Get-ChildItem : A parameter cannot be found that matches parameter name 'la'.
The syntax of the command is incorrect.
ls: unrecognized option '--colour'
InputValidationError: The required parameter `path` is missing
[conflict]
CONFLICT (content): Merge conflict in a.py
listen EADDRINUSE: address already in use :::3000
[resource]
write error: Disk quota exceeded
FATAL ERROR: JavaScript heap out of memory
[exception]
Traceback (most recent call last):⏎  File "a.py", line 3, in f⏎    get(url, timeout=3)  # connection refused⏎KeyError: 'id'
panic: runtime error: index out of range [3]⏎⏎goroutine 1 [running]:⏎main.go:9:2
[timeout]
Command timed out after 2m 0s
[network]
curl: (6) Could not resolve host: example.invalid
[auth]
git@example.com: Permission denied (publickey).
[rate_limit]
gh: API rate limit exceeded for user ID 7. (HTTP 403)
[unknown]
Exit code 1
src/app.py:429:    retries += 1
processed 500 files, 401 skipped
"""  # noqa: E501


def cases(listing):
    for block in listing.split("\n[")[1:]:
        category, _, lines = block.partition("]\n")
        for line in lines.splitlines():
            yield pytest.param(line.replace("⏎", "\n"), category, id=f"{category}-{line[:30]}")


@pytest.mark.parametrize(("text", "category"), [*cases(PROVIDER_ERRORS)])
@pytest.mark.parametrize("kind", ["llm", None])
def test_provider_errors(text, category, kind):
    assert categorize(text, kind=kind) == category


@pytest.mark.parametrize(("text", "category"), [*cases(TOOL_OUTPUTS)])
@pytest.mark.parametrize("kind", ["tool", "task"])
def test_tool_outputs(text, category, kind):
    assert categorize(text, kind=kind) == category


@pytest.mark.parametrize(
    "text",
    ["docs/api.md:12: we return 429 when the rate limit is hit", "if (res.status === 429) throw new RateLimitError()"],
)
def test_a_tool_that_mentions_a_rate_limit_has_not_hit_one(text):
    assert categorize(text, kind="tool") == "unknown"


@pytest.mark.parametrize("status", [400, 402, 403, 429, 500])
def test_the_text_outranks_the_status(status):
    assert categorize("Insufficient Balance", kind="llm", http_status=status) == "quota"


@pytest.mark.parametrize(
    ("status", "category"),
    [
        (401, "auth"),
        (418, "bad_request"),
        (429, "rate_limit"),
        (502, "server_error"),
        (504, "timeout"),
        (200, "unknown"),
    ],
)
def test_the_status_decides_when_the_text_says_nothing(status, category):
    assert categorize("request failed", kind="llm", http_status=status) == category


def test_the_end_of_a_long_output_is_read():
    assert categorize("ok\n" * 500_000 + "No space left on device", kind="tool") == "resource"


@pytest.mark.parametrize(
    ("phrase", "text", "found"),
    [
        ("rate limit", "RateLimitError", True),
        ("rate limit", "accurate limit", False),
        ("was/is gone", "it IS_GONE", True),
        ("model * gone", "model x-1 is gone", True),
        ("model * gone", "model\ngone", False),
        ("^ fail #", "ok\nFAIL: 3", True),
        ("^ fail #", "no fail 3", False),
        ("red & blue & !green", "blue, red", True),
        ("red & blue & !green", "blue, red, green", False),
        ("余额 & 不足/用尽", "余额已不足", True),
        ("余额不足", "余额已不足", False),
        ("token 非法", "Token非法", True),
        ("violate~ terms", "violating terms", True),
        ("quota _ exceeded", "quota has been exceeded", True),
        ("quota _ exceeded", "quota is not exceeded", False),
    ],
)
def test_phrase_notation(phrase, text, found):
    assert SearchText(text).has(phrase) is found


@given(st.text(), st.none() | st.integers())
def test_any_text_gets_a_category_of_its_kind(text, status):
    assert categorize(text, kind="llm", http_status=status) not in (
        Category.NONE,
        Category.TEST_FAILURE,
        Category.USAGE,
    )
    assert categorize(text, kind="tool", http_status=status) not in (
        Category.NONE,
        Category.QUOTA,
        Category.CONTEXT_OVERFLOW,
    )


@pytest.mark.parametrize("kind", ["llm", None])
def test_accuracy_on_the_evaluation_data(data, kind):
    rows = [json.loads(line) for line in (data / "errors/provider_errors.jsonl").read_bytes().splitlines()]
    assert sum(categorize(row["text"], kind=kind) == row["category"] for row in rows) >= 0.95 * len(rows)


def test_every_rule_names_a_category():
    tables = (category_providers.CAUSES, category_providers.ENVELOPES, category_providers.HINTS)
    named = re.findall(r"\[(.*?)\]", "".join((*tables, category_tools.VERDICTS, category_tools.CAUSES)))
    assert {*named, *category_providers.STATUSES, *category_tools.BY_STATUS.values()} <= set(Category)
