"""Defines `link`."""

from typing import Annotated

import typer

from ekglog.cli import workspaces
from ekglog.cli.options import JsonOption, WorkspaceOption
from ekglog.cli.output import print_answer, warn


def link(
    url: Annotated[
        str | None, typer.Argument(metavar="URL", help="The broker: nats://HOST:4222 or tls://HOST:4222.")
    ] = None,
    project: Annotated[str | None, typer.Option(metavar="NAME", help="The history that the hosts share.")] = None,
    host: Annotated[str | None, typer.Option(metavar="NAME", help="This host's name. Default: the machine's.")] = None,
    pull_only: Annotated[bool, typer.Option("--pull-only", help="Learn from the others, and send nothing.")] = False,
    send_content: Annotated[
        bool, typer.Option("--send-content", help="Also send prompts, and excerpts of passing calls.")
    ] = False,
    creds: Annotated[str | None, typer.Option(metavar="FILE", help="A NATS credentials file.")] = None,
    tls_ca: Annotated[str | None, typer.Option(metavar="FILE", help="The authority that signed the broker.")] = None,
    tls_cert: Annotated[str | None, typer.Option(metavar="FILE", help="This host's certificate.")] = None,
    tls_key: Annotated[str | None, typer.Option(metavar="FILE", help="The key of that certificate.")] = None,
    remove: Annotated[bool, typer.Option("--remove", help="End the link. The log keeps its events.")] = False,
    json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Share this workspace's history with other hosts, through NATS JetStream.

    A login goes in the URL, or in $EKGLOG_LINK_USER and $EKGLOG_LINK_PASSWORD, or in $EKGLOG_LINK_TOKEN.
    One from the environment is not stored.

    Example: ekglog link tls://nats.example.com:4222 --project shop
    """
    if remove:
        if any((url, project, host, pull_only, send_content, creds, tls_ca, tls_cert, tls_key)):
            raise typer.BadParameter("--remove takes no URL and no settings")
        removed = workspaces.opened(workspace).unlink()
        said = "Removed the link. The log keeps its events." if removed else "There is no link to remove."
        print_answer(json, {"removed": removed}, said)
        return
    if url is None or project is None:
        raise typer.BadParameter("give a URL and --project, or --remove")
    state = workspaces.for_writing(workspace).link(
        url,
        project=project,
        host=host,
        pull_only=pull_only,
        send_content=send_content,
        creds=creds,
        tls_ca=tls_ca,
        tls_cert=tls_cert,
        tls_key=tls_key,
    )
    if state.cause:
        warn(f"warning: cannot exchange with {state.url} yet: {state.cause}")
    does = "fetches the others' events" if pull_only else "exchanges events"
    said = f"Linked to {state.project} at {state.url} as {state.host}. `ekglog sync` or the daemon {does}."
    print_answer(json, state, said)
