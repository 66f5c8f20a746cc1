"""The one error that is the user's to mend."""


class UserError(Exception):
    """Bad input or set-up. The command line prints it without a traceback and exits 2."""

    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(cause, fix)
        self.cause = cause
        self.fix = fix

    def __str__(self) -> str:
        return f"{self.cause}\nFix: {self.fix}"
