"""Secret-shaped inputs are put together at run time, so that no scanner takes them for real."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.redaction import SECRETS, forms
from ekglog.core.redact import REDACTED, redact, redact_value

RANDOM = "aB3dE6gH9" * 4
WORD = "hunter" + "2"
KEY_LINE = "MIIEv" + "Qx7+/a" * 10
BEGIN, END = (f"-----{edge} RSA PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))
PREFIXES = ["sk-", "sk-ant-api03-", "sk_live_", "gsk_", "xai-", "hf_", "AIza", "ghp_", "github_pat_", "glpat-", "xoxb-"]
PREFIXES += ["AQ.", "glsa_", "vcp_"]
TOKENS = [
    *(prefix + RANDOM for prefix in PREFIXES),
    "AKIA" + "A2B3" * 4,
    f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}",
    "0a1b" * 8 + "." + RANDOM[:16],
]
# `§` stands for the secret.
PLACES = [
    "postgres://app:§@db:5432/x",
    "redis://:§@cache",
    "app:§@tcp(db:3306)/x",
    "tool --password § --verbose",
    "tool --token=§",
    "tool --api-key '§' run",
    "curl -u me:§ https://example.com",
    "curl -sSu 'me:§' https://example.com",
    "mysql -u root -p§ shop",
    "sshpass -p § ssh box",
    "mvn verify -Dsonar.login=§ -q",
    "apikeyprod=§",
    "DBPASSWORDSTAGING=§",
    "clientsecretdev: '§'",
    "docker login -u me -p § registry",
    "export DB_PASSWORD=§",
    'PGPASSWORD="§" psql',
    "java -Dspring.datasource.password=§ -jar a.jar",
    "//registry.example.com/:_authToken=§",
    "Server=db;Pwd=§;Database=x",
    '{"api_key": "§", "n": 1}',
    r"{\"clientSecret\":\"§\",\"n\":1}",
    r"{\\\"password\\\": \\\"§\\\"}",
    "{'token': '§'}",
    "db:\n  password: §\n  port: 1",
    "aws_secret_access_key = §",
    "os.environ['API_KEY'] = '§'",
    "connect(password='§')",
    "['tool', '--password', '§']",
    "GET /v1?access_token=§&page=2",
    "GET https://example.com/a?sig=§: 403",
    "/a?v=1&Signature=§&page=2",
    "/a?v=1&amp;oauth_signature=§.",
    r"/a?v=1\u0026X-Amz-Signature=§",
    "Authorization: Bearer §",
    "-H 'authorization: Basic §' -v",
    '{"Authorization": "token §"}',
    "x-api-key: §",
    "Cookie: §",
    "ALTER USER a WITH PASSWORD '§'",
    "API_KEY_STAGING=§ ./deploy.sh",
    "DB_PASSWORD_REPLICA=§",
    "PASSWORD=${DB_PASSWORD:-§}",
    "- name: DB_PASSWORD\n  value: §\n- name: HOST\n  value: db1",
    r"{\"name\": \"DB_PASSWORD\", \"value\": \"§\"}",
    "<apiKey>§</apiKey>",
    "ENV API_TOKEN §",
    "- key: API_TOKEN\n  scope: RUN_TIME\n  value: §",
    "twine upload -u me -p § dist/a.whl",
    "SET PASSWORD FOR app = '§';",
    "getenv('DB_PASSWORD', '§')",
    "echo '§' | sudo -S ls",
    "docker login --password-stdin <<< §",
    "mysql -u root \\\n\t-p§ shop",
    "密码错误 İ password=§ 请重试",
]
INNOCENT = [
    "SyntaxError: Unexpected token: }",
    "Unexpected token: 'else'",
    "max_tokens=4096 tokens_in: 12 token_count=3",
    "password: required",
    "password: must be at least 8 characters",
    "invalid token: signature is wrong",
    "[EKG_INCIDENT] sig=0123456789ab f(signature=sig) /a?sig=$SIG&design=flat",
    "PASSWORD=[REDACTED]~026acd11",
    "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
    "request 123e4567-e89b-12d3-a456-426614174000",
    "task-0123456789abcdef0123456789 disk-usage-0123456789abcdef",
    "sk-learn-compatible-estimator",
    'curl -H "Authorization: Bearer $TOKEN" -u "$USER:$PASS"',
    "API_KEY=${API_KEY} token: ${{ secrets.TOKEN }} --token <token>",
    "OPENAI_API_KEY=sk-...",
    "Client(api_key=api_key, token=self.token, password=get_password())",
    "def login(password: str, token: Optional[str] = None):",
    "if password == other or token != '':",
    'Errorf("bad password: %q", got)',
    "cat: /etc/passwd: Permission denied",
    "src/auth/token:12:import x",
    "--- PASS: TestLogin2 (0.00s)",
    "PWD=/home/me/app",
    "KeyError: 'api_key'",
    'key: "Enter"',
    "http://localhost:3000/@vite/client ssh://git@example.com:22/a.git",
    "docker run -u 1000:1000 -p 80:80 app; mysql -P3306 -p shop; date -u +%H:%M",
    "docker run -u node:node app",
    "docker login --password-stdin",
    "the --token flag is required",
    "Bearer authentication failed",
    "self._cookies = cookies",
    "def quote(api_key):\n    value: Final = strip(api_key)",
    "PASSWORD_MIN_LENGTH=8 SECRET_NAME=foo TOKEN_URL=https://example.com/t AUTH_MODE=oauth2 API_KEY_FILE=key1.txt",
    'TOKEN_PLUS = "plus"; SECRET_ROTATION_DAYS=30; password_reset_view = make_view(2)',
    'need = ("API_KEY", "DB_PASSWORD"); os.getenv("API_KEY", "")',
    "${DB_PASSWORD:?is missing} ${API_TOKEN:-} ${API_TOKEN:-$OTHER} ${API_TOKEN:0:4}",
    "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef:\n      name: db",
    'echo "$TOKEN" | docker login --password-stdin; echo hello | grep login; echo y | sudo apt install a',
    "name,password,role\nid,required,admin",
    "tests/test_password_reset.py::test_token_v2 PASSED",
    "file_path=src/a1b2c3d4.py --token-file token.txt",
    f"expected {BEGIN} at the start",
]


@pytest.mark.parametrize("token", TOKENS, ids=range(len(TOKENS)))
@pytest.mark.parametrize("place", ["§", "bad key '§'.", r"line\n§", "\x1b[1m§\x1b[0m", "x%3D§"])
def test_tokens_are_known_by_their_shape(token, place):
    assert redact(place.replace("§", token)) == place.replace("§", REDACTED)


@pytest.mark.parametrize("place", PLACES)
def test_secrets_are_known_by_their_place(place):
    secret = f"id={WORD}; theme=dark" if place.startswith("Cookie") else WORD
    hidden = place.replace("§", REDACTED)
    assert redact(place.replace("§", secret)) == hidden
    assert redact(hidden) == hidden


@pytest.mark.parametrize(
    ("place", "secret"),
    [
        ("https://me:§@example.com/a", "p@ss:w0rd"),
        ("https://§@example.com/a.git", RANDOM),
        ("/v1/models?key=§", RANDOM),
        ("MAPS_KEY=§", RANDOM),
        ('password="§" next', r"two words \" more"),
        ("PASSWORD=§ next", "a&b;c(d)e"),
        ("PASSWORD=§", "$2b$12$abc"),
        ("password: §", "swordfish"),
        ("password=§", "Tr0ub(4dor"),
        ('{"password": "§', "torn off"),
        ("private_key: |\n  §\nnext: 1", RANDOM),
    ],
)
def test_awkward_secrets(place, secret):
    assert redact(place.replace("§", secret)) == place.replace("§", REDACTED)


@pytest.mark.parametrize("newline", ["\n", "\r\n", r"\n", r"\\n", "\n    ", "\n+", "\n    12\t"])
@pytest.mark.parametrize("kept", [slice(None), slice(-1), slice(1, None)], ids=["whole", "no end", "no start"])
def test_private_keys(newline, kept):
    key = newline.join([BEGIN, KEY_LINE, KEY_LINE, "Qx7=", END][kept])
    assert redact(f"read: {key}\nthen it failed") == f"read: {REDACTED}\nthen it failed"


@pytest.mark.parametrize("text", [f"\x1b[01;31m\x1b[KPASSWORD\x1b[m\x1b[K={WORD}", "\0".join(f"PASSWORD={WORD}")])
def test_a_secret_split_by_colour_codes_or_nuls(text):
    assert redact(text) == f"PASSWORD={REDACTED}"


@pytest.mark.parametrize("text", INNOCENT)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) == text


def test_values():
    kept = {"max_tokens": 5, "tokens_in": 7, "key": "Enter", "token": "$TOKEN", "has_password": "yes", "secret": None}
    assert redact_value(kept) == kept
    value = {"env": [{"apiKey": "x", "Cookie": ["a"], "password": 1234}], TOKENS[0]: 1, "argv": ["--token", "x", "y"]}
    before = json.dumps(value)
    assert redact_value(value) == {
        "env": [{"apiKey": REDACTED, "Cookie": REDACTED, "password": REDACTED}],
        REDACTED: 1,
        "argv": ["--token", REDACTED, "y"],
    }
    assert json.dumps(value) == before


def test_structured_pairs_and_argument_lists():
    def args(secret):
        return [{"API_KEY_STAGING": secret}, {"Name": "DB_PASSWORD", "Value": secret}, ["mysql", f"-p{secret}", "shop"]]

    assert redact_value(args(WORD)) == args(REDACTED)


@pytest.mark.parametrize("form", forms())
def test_the_forms_of_real_tools(form):
    for secret in SECRETS:
        hidden = redact(form.replace("§", secret))
        assert secret not in hidden and redact(hidden) == hidden


@pytest.mark.parametrize("secret", [WORD, "s3cret", "Maple!Tree", "oliveGrove7", "0a1b" * 8])
@pytest.mark.parametrize(
    "command",
    [
        "cargo login §",
        "cargo login --registry mine '§' && cargo publish",
        "cargo login -- §; ls",
        'sh -c "tool auth login §"',
        "tool auth --host=a.example.com §\nError: denied",
    ],
)
def test_the_operand_of_a_login(command, secret):
    assert redact(command.replace("§", secret)) == command.replace("§", REDACTED)


@pytest.mark.parametrize(
    "text",
    [
        "docker login registry1.example.com",
        "docker login registry1:5000",
        "aws sso login --profile staging2",
        "gcloud auth application-default login",
        "tool login eu-west-2",
        "tool auth oauth2",
        "cargo login $TOKEN_V2",
        "pytest -k login tests2/test_a.py",
        'connect("localhost", "orders2")',
    ],
)
def test_what_else_a_login_takes_is_left_alone(text):
    assert redact(text) == text


@pytest.mark.parametrize("call", ['getConnection(url, "ops", "§")', "db_connect('db', 'ops', '§', 'shop')"])
def test_a_weak_password_after_the_address_and_user_of_a_connection(call):
    assert redact(call.replace("§", WORD)) == call.replace("§", REDACTED)


def test_a_value_may_nest_to_any_depth():
    value = []
    for _ in range(5_000):
        value = [value]
    assert REDACTED in json.dumps(redact_value(value))


PIECES = [*"=:\"'\\ \n@&;,)}[$", "password", "token", "--", "://", "Bearer ", "Cookie: ", "curl -u ", "mysql -p", "a"]


PIECES += ["${", ":-", "_OLD", "value", "<", ">", "</", "echo ", " | sudo -S", " login ", "(", RANDOM[:12]]


@settings(max_examples=500)
@given(st.lists(st.sampled_from([*PIECES, WORD, REDACTED, BEGIN, END, KEY_LINE, *TOKENS[-4:]])).map("".join))
def test_redacting_twice_changes_nothing(text):
    once = redact(text)
    assert redact(once) == once
