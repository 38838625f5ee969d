import copy
import html
import json
from typing import Any, Protocol

from lakegate._errors import DataFailed, LakegateError


class Rows(Protocol):
    def split(self) -> tuple[Any, Any]: ...
    def tagged(self) -> Any: ...


class Result:
    """What the gate makes of some data. It is true if that passed. It pickles, without the data."""

    def __init__(self, document: str, text: str, rows: Rows | None = None) -> None:
        self._document: dict[str, Any] = json.loads(document)
        self._text, self._rows = text, rows

    @property
    def passed(self) -> bool:
        """Whether the state is `SUCCEEDED`."""
        return bool(self._document["state"] == "SUCCEEDED")

    @property
    def loaded(self) -> bool:
        """Whether the good records are in the table. After `check`, whether they would be."""
        return bool(self._document["loaded"])

    @property
    def score(self) -> float | None:
        """The share of the rules that passed."""
        return self._document.get("score")

    @property
    def rows(self) -> dict[str, int]:
        """The counts of records: `read`, `curated`, `quarantined`, `dropped`, `held` and `malformed`."""
        return dict(self._document["rows"])

    @property
    def rules(self) -> list[dict[str, Any]]:
        """Each rule and expectation, with its `name`, `rule`, `outcome`, `failed_rows` and `metrics`."""
        return list(self.to_dict().get("rules", []))

    def to_dict(self) -> dict[str, Any]:
        """The document that the command line prints under `--json`."""
        return copy.deepcopy(self._document)

    def split(self) -> tuple[Any, Any]:
        """The rows that failed no rule, and the others with `DataQualityRulesFail`, in the input's kind."""
        return self._judged().split()

    def tagged(self) -> Any:
        """All rows, with Glue's four `DataQuality*` columns. This evaluates the rules once more."""
        return self._judged().tagged()

    def raise_for_failure(self) -> None:
        """Raises `DataFailed` unless the data passed."""
        if not self.passed:
            raise DataFailed(self._text)

    def _judged(self) -> Rows:
        unjudged = [rule for rule in self.rules if rule["outcome"] == "ERROR"]
        if unjudged and self.rows["read"]:
            rule, cause = unjudged[0]["rule"], unjudged[0].get("message")
            raise LakegateError(f"no row is known to be good, since `{rule}` has no verdict: {cause}", "data")
        if self._rows is not None:
            return self._rows
        if hold := self._document.get("hold"):
            raise LakegateError(f"the data is held as a whole: {hold['reason']}", "data")
        raise LakegateError(
            "only a result that `check` has just given has rows; check the data again", "usage"
        )

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return self._text

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_rows": None}

    def _repr_html_(self) -> str:
        def row(tag: str, *cells: object) -> str:
            return f"<tr>{''.join(f'<{tag}>{html.escape(str(cell))}</{tag}>' for cell in cells)}</tr>"

        hold = self._document.get("hold") or {}
        summary = html.escape(" ".join([self._text.partition("\n")[0], hold.get("reason", "")]))
        rules = (
            row("td", rule["outcome"], rule.get("failed_rows") or "", rule["rule"], rule.get("message", ""))
            for rule in self.rules
        )
        # The classes keep Jupyter from reading a `$` in a rule as mathematics.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p>{summary}</p>'
            f"<table>{row('th', 'Outcome', 'Failing', 'Rule', 'Message')}{''.join(rules)}</table></div>"
        )
