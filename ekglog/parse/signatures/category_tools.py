"""Lists what shells, compilers, test runners and agents' tools say on failing. `category_phrases` has the notation."""

# A verdict on the whole run. Whatever else the output holds is quoted from the code under test.
VERDICTS = """
[edit_mismatch]
string to replace not found | matches of the string to replace | could not find the string to replace
old string/str/text * not/must/exactly/identical | could not find the exact text | occurrences of the text
# occurrences found | no replacement was performed | failed to edit | file has not been read yet | must read * before
file has been * modified since | file has been unexpectedly modified | patch does not apply | patch failed
hunk/hunks * failed | multiple matches for old string | edits * overlap | no changes to make | invalid/corrupt patch
failed to find expected lines | failed to find context | apply patch verification failed | search block * match
search replace no exact match | no changes made * identical

[not_found] error collecting & no module named | test suite failed to run & cannot find module
[build_error] fail * build/setup failed ^

[test_failure]
^ failed * py & test/tests | ^ fail test/example | ^ fail * test/spec ts/js/tsx/jsx/mjs | ^ fail/failures ^
^ fail * # s ^ | ^ fail & expect/expected/pass/tests | failed failures/errors # | test result failed | tests failed
# failed # passed | # passed # failed | tests/suites/files # failed | # failed in # | # test failed | ^ # failing ^
^ # fail ^ & !^ 0 fail ^ | assertion error | assertion * failed | ^ e assert | expect received | ^ not ok #
there are/were test failures | tests finished & failed/exceptions | tests run # failures & failure
# examples # failure/failures | short test summary

[lint_error]
# problem/problems # error/errors | would reformat | would be reformatted | fixable with | code style issues
lint suspicious/style/correctness/complexity/a/performance | formatter would have printed | errcheck/staticcheck/gofmt
^ * py # # e/f/w/b/i/c/n/d/up/ruf/sim # | files were modified by this hook | offenses detected | clippy & deny/implied
biome/eslint/ruff/flake/pylint/golangci & errors/issues & !not found & !error ts & !usage
rubocop/shellcheck/stylelint/prettier & warn/warning/offenses & !not found
script lint & exited/failed & !not found & !error ts

[build_error]
error ts/cs/msb/lnk # | ^ error e # & rs/rustc/cargo | could not compile | failed to compile/build | mismatched types
compilation failed/error/failure/terminated | build failed/failure | error during build | failed building wheel
c/cc/cpp/h/hpp/swift/java/kt/py/pyi/m # error | c/cc/cpp/h/hpp/swift/py # # error/fatal | go # # & !panic & !goroutine
undefined reference to | undefined symbol/symbols | linker command failed | ld returned | cannot find symbol
syntax error & !near unexpected & !json & !sql/sqlite/psycopg/bash/sh & !awk syntax | indentation/tab error
transform failed | c make error

[resource]
no space left | disk _ full | disk quota | enospc/enomem/emfile | out of memory | memory error | oom/signal killed
cannot allocate memory | too many open files | bad alloc | not enough space/memory | ^ killed ^
resource temporarily unavailable | exit/exited code/status 137 | 磁盘空间不足 | 内存不足 | 没有空间
"""

# A model call times out, or fails to connect, in the same words as a tool.
TIMED_OUT = """
timed out | deadline exceeded | etimedout | timeout error/expired/exceeded/exception/after | timeout of # | 超时
timeout # ms exceeded | i o timeout | gateway/read/connect timeout | exit/exited code/status 124
"""
UNREACHABLE = """
econnreset/econnrefused/enotfound/ehostunreach/enetunreach | eai again | getaddrinfo | dial tcp | net err
could not resolve host/hostname | name or service not known | name resolution | temporary failure resolving
no such host | no route to host | network/host is unreachable | nodename nor servname | actively refused
remote name could not be resolved | failed/unable to connect | cannot/not/t connect to | socket hang up | fetch failed
certificate verify/verification failed | ssl error/certificate | self signed certificate | x 509 certificate
remote end hung up | empty reply from server | network error | 拒绝连接 | 无法连接
"""

CAUSES = f"""
[rate_limit]
api/secondary rate limit exceeded | exceeded a secondary rate limit | 429 too many requests | toomanyrequests
429 client error | returned/http error 429 | pull rate limit | npm * e 429 | failed with status code 429 | ^ http 429
^ error rate limit exceeded/reached | ^ rate limit exceeded/reached

[auth]
401 unauthorized | 401 client error | returned/http error 401 | npm * e 401 | failed with status code 401 | eneedauth
authentication failed/required | bad credentials | permission denied publickey | could not read username
invalid username or | gh auth login | unable to locate credentials | not logged in | no basic auth credentials
access denied for user

[permission]
permission denied/error | eacces/eperm/erofs | operation not permitted | access _ denied | read only file system
403 forbidden | returned/http error 403 | must be root | are you root | password is required | permission to * denied
requires approval/elevation | requested permissions | blocked by * hook/sandbox/policy | was blocked | protected branch
dubious ownership | externally managed environment | running scripts is disabled | unauthorized access exception
access to the path * denied | is not digitally signed | developer cannot be verified
insufficient permissions/privileges | 权限不够 | 拒绝访问 | 权限不足

[conflict]
merge conflict/conflicts | ^ conflict | automatic merge failed | unmerged files/paths | would be overwritten
non fast forward | updates were rejected | divergent branches | needs merge | index lock | could not get/acquire lock
cannot lock ref | database is locked | already/file exists | eexist/eaddrinuse/eresolve/ebusy/enotempty | already in use
already allocated | port * in use | resolution impossible | conflicting dependencies | duplicate key | resource busy
unique constraint failed | directory _ not empty | you have unstaged changes | already checked out
another * process & running/using | being used by another process | 已存在 | 冲突 | 被占用

[timeout] {TIMED_OUT}
[network] connection refused/reset/error/aborted/closed {UNREACHABLE}

[usage]
unknown/unrecognized/invalid/illegal/unexpected/unsupported/bad option/options/flag/switch/subcommand/choice
unknown/unrecognized/unexpected argument/arguments | unknown shorthand flag | unknown command/predicate
no such option/command | flag provided but not defined | arguments are required | too many arguments
missing required argument/option/parameter/flag | missing operand/argument/option | requires an argument/value
is not a git command | input validation error | invalid tool input/parameters | required parameter | params must have
validation failed for tool | is a directory | eisdir | exceeds maximum allowed | unknown json field | regex parse error
failed to parse function arguments | must be absolute | paths are ignored by
invalid command code | extra characters at/after * command | command * expects followed by text & sed
unterminated substitute/regular/s/address & sed | undefined label & sed | unescaped newline inside substitute
sed & re error | sed & not defined in the re | sed & invalid reference # | sed e expression #
sed # & expected/unbalanced/unexpected/expects | in place editing only works | may not be used with stdin
illegal time/date format | illegal line/byte count | illegal byte sequence | unknown primary or operator
repetition operator operand invalid | empty sub expression | grep/sed & parentheses/brackets/braces * not balanced
awk & illegal statement | awk & bailing out
near unexpected token | unexpected eof while looking | bad substitution | read only variable | readonly variable
parse error near | zsh/eval & parse error & !jq & !json & !php | bad pattern & zsh/eval | bad math expression
zsh/eval # unmatched | ^ zsh unmatched | not valid in this context | zsh/eval & condition expected
unknown file attribute | not a valid identifier | unary/binary operator expected
not a valid statement separator | parameter cannot be found that | cannot bind parameter/argument
parameter name * is ambiguous | missing an argument for parameter | string is missing the terminator
ampersand character is not allowed | operator is reserved for future use | in expression or statement
category info parser error | syntax of the command is incorrect | was unexpected at this time
volume label syntax is incorrect

[not_found]
not found/installed | no such | enoent | does/did not exist | doesn t exist | no module named | is not recognized as
cannot/not/t find/locate/stat/resolve | unable to find/locate/resolve | not a git repository | did not match any
unknown revision/skill/tool | bad revision/object/interpreter | invalid reference | not a valid object | missing script
no matching distribution/version | no rule to make target | no required module provides | cannot import name
no matches found | not a directory | invalid active developer path | library not loaded | no available formula
e/error/code 404 | exit/exited code/status 127 | 不存在 | 未找到 | 找不到 | 没有那个文件

[usage] ^ usage | help for more information | help for usage

[exception]
traceback most recent | ^ panic/exception | panicked at | exception in thread | uncaught/unhandled | segmentation fault
type/value/key/index/attribute/name/runtime error | core dumped | null pointer | stack overflow | java lang
reference/range/syntax/import/decode/division/recursion/os/lookup/local error | ejsonparse
"""

BY_STATUS = {401: "auth", 403: "permission", 404: "not_found", 408: "timeout", 409: "conflict", 429: "rate_limit"}

# Signs that a text of unknown origin is about files or code, whose names may sound like a provider's complaint.
LOCAL = """
no such file | enoent/eacces | command not found | no module named | cannot find module | file does not exist
key/attribute/name/import/reference error | pathspec | ^ * py/ts/tsx/js/go/rs/java/rb/md # & !traceback & !error
"""
