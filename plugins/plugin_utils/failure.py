"""A failure on the way to a module, in the same form as a module's own."""

from __future__ import annotations

from typing import Any


class Failure(Exception):
    """Its message must hold no secret."""

    def __init__(self, reason: str, msg: str, hint: str) -> None:
        super().__init__(msg)
        self.reason = reason
        self.hint = hint

    def result(self) -> dict[str, Any]:
        """Return the task's result."""
        return {"changed": False, "failed": True, "reason": self.reason, "msg": str(self), "hint": self.hint}
