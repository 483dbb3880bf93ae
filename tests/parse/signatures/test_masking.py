import pytest

from ekglog.parse.signatures import explain, family


def ids(template, values):
    return {explain(template.replace("@@", value)).id for value in values}


@pytest.mark.parametrize(
    ("template", "values"),
    [
        ("timed out after @@", ["30s", "31s", "1m12.5s", "820ms", "1 second", "2 minutes 3 seconds"]),
        ("request @@ failed", ["req_9fKq2LmZx81TbVw0", "req_aBcDEfGhIjKLmNoPqRsT", "req_123456", "req_8a7f"]),
        ("failed (request id: @@)", ["abcdef", "9d2f-LHR", "1b9d6bcd-bbfd-4b2d-9b5d-ab8dfbbd4bed"]),
        ("unknown revision @@", ["3fa91c2", "1234567", "123456d", "3fa91c2" * 5]),
        ("pod api-@@ evicted", ["7d9f8b6c5-x2x4k", "56c4d7b88f-qzjkw"]),
        ("lease lost by worker-@@", ["1", "27", "4096"]),
        ("process @@ died", ["7", "404", "500", "31337"]),
        ("bad token at line @@", ["3", "404", "1,204"]),
        ("Error: @@ tokens is too many", ["429", "500", "12000"]),
        ("Found @@.", ["1 error", "2 errors"]),
        ("cannot allocate @@", ["1.5GB", "512 MiB"]),
        ("expired on @@", ["2026-01-02T03:04:05+01:00", "2027/11/12 13:14:15", "Mon, 02 Feb 2026 03:04:05 GMT"]),
        ("limit resets @@", ["3pm", "11:30am"]),
        ("connect ECONNREFUSED 127.0.0.1:@@", ["41234", "50001", "3000"]),
        ("no route to @@", ["10.0.0.7", "172.17.3.250"]),
        ("第@@次请求失败", ["3", "12"]),
        ("overloaded@@", ["", " (attempt 2/10)", " · Retrying in 4 seconds… (attempt 3/10)"]),
        ("src/a.c@@: error: oops", [":1:2", ":404", "(7,9)"]),
        ("@@ rg: command not found", ["bash:", "/bin/bash: line 12:", "/usr/bin/bash: line 1:"]),
        ("@@: command not found", ["rg", "-bash: rg", "sh: rg", "bash: eval: line 3: rg"]),
        ("@@", ["bash: rg: command not found", "sh: 1: rg: not found", "/bin/ash: rg: not found"]),
        ("@@", ["bash: rg: command not found", "Exit code 127\n/bin/sh: 1: exec: rg: not found"]),
        ("@@", ["bash: rg: command not found", "zsh: command not found: rg", "fish: Unknown command: rg"]),
        ("@@", ["bash: rg: command not found", "zsh:1: command not found: rg", "(eval):1: command not found: rg"]),
        ("./a.sh:@@", [" line 3: rg: command not found", " 3: rg: not found", "3: command not found: rg"]),
        (
            "cannot open @@/src/db.py",
            ["/home/ann/shop", "/tmp/tmpq1w2e3r4", "/usr/src/app", "C:\\Users\\Ann Lee\\shop"],
        ),
        ("cannot open '@@/notes.txt'", ["/Users/bo/src/shop", "/srv/ci/7", "~/shop", "/home/test/shop", "/app"]),
        ("cannot open /tmp/@@.json", ["tmpabcdefgh", "tmp_x81kq0z", "tmp12345678", "tmpab12cd34"]),
        ("cannot remove /tmp/build-@@", ["vLaETQ", "tiup1i", "9x8Y7z"]),
        ("no manifest in @@", ["/home/ann/shop", "/work/trees/fix-login"]),
        ("GET https://example.com/a?@@ failed", ["sig=abc", "sig=xyz&page=two"]),
    ],
)
def test_what_varies_between_runs_is_masked(template, values):
    assert len(ids(template, values)) == 1, [explain(template.replace("@@", value)).text for value in values]


@pytest.mark.parametrize(
    ("template", "values"),
    [
        ("HTTP @@", ["401", "429", "500"]),
        ("the server responded with a status of @@", ["403", "404"]),
        ("upstream (@@)", ["502", "503"]),
        ("child exited with code @@", ["1", "2", "137"]),
        ("make: *** [all] Error @@", ["1", "2"]),
        ("curl: (@@) failed", ["6", "7"]),
        ("[Errno @@] failed", ["2", "13", "-3"]),
        ("error @@: failed", ["TS2304", "TS2322", "E11000", "E11001", "ORA-00942", "ORA-00001"]),
        ("no model @@", ["gpt-4o", "gpt-4.1", "gpt-4-0613", "gpt-4-0314", "o1", "o3", "qwen3:8b", "qwen3:32b"]),
        ("no model @@", ["claude-3-5-sonnet-20240620", "claude-3-5-sonnet-20241022"]),
        ("No module named '@@'", ["boto3", "urllib3", "oauth2client", "psycopg2", "ed25519", "argon2", "h5py"]),
        ("@@ is not defined", ["Base64ToUtf8String", "Float32Array", "S3Client", "Ec2InstanceV2", "toV2Api"]),
        ("FAILED a.py::@@", ["test_bug_1234", "test_bug_1235", "test_add[1]", "test_add[2]"]),
        ("no distribution for six==@@", ["1.2", "1.3", "1.3.1"]),
        ("connect ECONNREFUSED 127.0.0.1:@@", ["5432", "6379"]),
        ("cannot open /home/ann/shop/@@", ["a.txt", "b.txt", "src/a/index.ts", "src/b/index.ts"]),
        ("Cannot GET @@", ["/users/list", "/orders/list"]),
        ('400 {"error": {"message": "no", "code": "@@"}}', ["too_long", "too_rude"]),
    ],
)
def test_what_tells_causes_apart_is_kept(template, values):
    assert len(ids(template, values)) == len(values), [explain(template.replace("@@", v)).text for v in values]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("src/a.ts: error TS2304: Cannot find name 'x'.", "<file>: error TS2304: Cannot find name 'x'."),
        ("ui/App.tsx lint/style/useConst: Use const.", "<file> lint/style/useConst: Use const."),
        ("cat: notes: No such file or directory", "cat: <file>: No such file or directory"),
        ("bash: cd: web: No such file or directory", "bash: cd: <file>: No such file or directory"),
        ("ls: cannot access 'out': No such file or directory", "ls: cannot access '<file>': No such file or directory"),
        ("[Errno 21] Is a directory: '/home/ann/out'", "[Errno 21] Is a directory: '<file>'"),
        ("ERROR: file or directory not found: tests/a.py", "ERROR: file or directory not found: <file>"),
        ("File not found: /home/ann/a.md.", "File not found: <file>."),
        ("FAILED tests/a.py::test_one", "FAILED <file>::test_one"),
    ],
)
def test_a_family_ignores_the_file(text, expected):
    assert family(explain(text).text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "bash: ./deploy.sh: command not found",
        "./deploy.sh: command not found",
        "zsh: command not found: run.sh",
        "Error: Cannot find module './util.js'",
        "Cannot find package '@scope/chart.js'",
        "No module named 'app.db'",
        "Unknown skill: team/commit",
        'error: script "build.js" exited with code 1',
        "model meta/llama does not exist",
        "404 for https://example.com/a.json",
        "spawn bin/tool ENOENT",
    ],
)
def test_a_family_keeps_commands_modules_skills_and_scripts(text):
    assert family(text) == text
