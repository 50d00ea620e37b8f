"""The Python provider that the benchmark reads from."""

from purvey import Cache, provider

LINE = 'A line of plain text, with one "quoted" word for JSON to escape\n'


@provider.resource("bench://text/{size}/0", mime_type="text/plain")
def text(size: int) -> str:
    return LINE * (size // len(LINE))


@provider.resource("bench://fresh-text/{size}/0", mime_type="text/plain", cache=Cache(max_age=0))
def fresh_text(size: int) -> str:
    return LINE * (size // len(LINE))
