"""The report of `lakegate lineage changes --json` as a comment."""

import re
from collections.abc import Iterable
from typing import Any

# GitHub takes 65,536 characters. Four lists of this size and their headings fit.
LIST_BYTES = 15_000
NAME_LENGTH = 300


def marker(config: str) -> str:
    """Tells this comment from others, also from that of another config in the same repository."""
    return f"<!-- lakegate impact {re.sub(r'[^A-Za-z0-9./]', '_', config)} -->"


def code(text: str) -> str:
    """In a code span nothing is markup, a link or a mention. The lists are no tables, so `|` is safe too."""
    text = "".join(each if each.isprintable() else " " for each in text)
    text = text if len(text) <= NAME_LENGTH else text[:NAME_LENGTH] + "…"
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text or not text.strip() else f"{fence}{text}{fence}"


def section(title: str, items: Iterable[str]) -> list[str]:
    lines = [f"- {item}" for item in items]
    if not lines:
        return []
    size = 0
    for shown, line in enumerate(lines):
        size += len(line.encode()) + 1
        if size > LIST_BYTES:
            rest = f"- and {len(lines) - shown:,} more; `lakegate lineage changes` lists all"
            return ["", f"**{title} ({len(lines):,})**", *lines[:shown], rest]
    return ["", f"**{title} ({len(lines):,})**", *lines]


def dataset(found: Any) -> str:
    owners = ", ".join(map(code, found["owners"]))
    files = ", ".join(map(code, found.get("files", [])))
    return (
        code(found["label"])
        + (f", owned by {owners}" if owners else "")
        + (f" (by {files})" if files else "")
    )


def render(config: str, report: Any, not_asked: list[str]) -> str:
    if not report["changed"]:
        summary = "No dataset is known to change."
    elif not report["datasets"]:
        summary = "Nothing is known to lie downstream of this change."
    else:
        summary = "This change reaches data downstream."
    unparsed = (
        f"{code(each['file'])}, line {each['line']}: {code(each['cause'])}" for each in report["unparsed"]
    )
    return "\n".join(
        [
            marker(config),
            "### Impact on the lake",
            summary,
            *section("Changed", map(dataset, report["changed"])),
            *section("Downstream", map(dataset, report["datasets"])),
            *section("Owners who could not be asked to review", map(code, not_asked)),
            *section("Statements that could not be read, whose impact is missing", unparsed),
        ]
    )
