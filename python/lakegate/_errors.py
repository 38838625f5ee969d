class LakegateError(Exception):
    """lakegate could not do its job, as with the exit status 2. Nothing is lost, and it is safe to repeat."""

    def __init__(self, message: str, kind: str = "other") -> None:
        super().__init__(message)
        self.kind = kind
        """A stable name of the cause, such as `not_found` or `store`."""


class RulesError(LakegateError):
    """The rules or the config have errors. `line` and `column` are those of the first, from 1."""

    def __init__(self, message: str, line: int = 0, column: int = 0) -> None:
        super().__init__(message, "config")
        self.line, self.column = line, column


class DataFailed(AssertionError):
    """The data did not pass. Its text is what the command line prints."""
