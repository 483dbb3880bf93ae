"""The hook's output for a client that runs it from a script. `script_runner.js` reads this."""

from ekglog.clients.readers.values import Record


def context(text: str) -> Record:
    return {"context": text}


def denial(reason: str) -> Record:
    return {"block": True, "reason": reason}


def without_remarks(result: str) -> str:
    """Return a tool's result, stripped, without what the script added to its end."""
    result = result.strip()
    while result.endswith("\n</ekglog>") and (start := f"\n{result}".rfind("\n<ekglog>\n")) >= 0:
        result = result[:start].rstrip()
    return result
