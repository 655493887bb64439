"""What `new` wrote, and what to try next."""

import shlex
from collections.abc import Iterator

from oddsmith.api.catalogue import NewModel
from oddsmith.views.document import Block, Paragraph, Span, Verbatim


def describe(result: NewModel) -> Iterator[Block]:
    beside = f", which points editors to {result.schema}" if result.schema else ""
    yield Paragraph("Wrote ", Span(result.output, "strong"), f"{beside}. Edit it, then try:")
    yield Verbatim(
        "\n".join(f"  oddsmith {c} {shlex.quote(result.output)}" for c in ("check", "query"))
    )
