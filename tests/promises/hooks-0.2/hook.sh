# Written by `ekglog init --agent`, and sourced by the hook command in the client's settings.
exec PYTHON -E -P -c 'from ekglog.hook import main; main()' "$@"
