# Written by `ekglog init --agent`, and sourced by the hook command in the client's settings.
ekg_hook() { exec PYTHON -E -P -c 'from ekglog.hook import main; main()' "$@"; }
[ "$2" = --batch ] && [ -x PYTHON ] || ekg_hook "$@"
# Each call that ran has had a hook of its own.
ekg_input=$(cat)
case $ekg_input in *'<tool_use_error>'*|*PreToolUse:*|*'Permission to use'*|*'Permission for this'*|*'ekglog stopped this call'*|*'The user doesn'"'"'t want to proceed'*|*'The user doesn'"'"'t want to take this action'*|*'User rejected'*|*'User denied'*|*'User cancelled'*|*'[Request interrupted by user'*|*'Interrupted by user'*|*'Sibling tool call errored'*|*'Cancelled: parallel tool call'*|*'Claude requested permission'*|*'This command requires approval'*|*'This Bash command requires approval'*|*'This command contains multiple operations'*|*'This Bash command contains multiple operations'*) printf %s "$ekg_input" | ekg_hook "$@" ;; esac
