"""The line under the image that tells the operator what happened."""

from typing import Literal, TypeAlias

from acquisition.errors import TOO_LITTLE_MEMORY, HsiLabError, is_out_of_memory
from hsi_lab.station.language import tr

Level: TypeAlias = Literal["info", "good", "warning", "bad"]


class MessageLine:
    """The latest message. `refusals` counts the bad ones so far."""

    def __init__(self) -> None:
        self.text = ""
        self.level: Level = "info"
        self.refusals = 0

    def __repr__(self) -> str:
        return f"<{self.level}: {self.text}>"

    def say(self, text: str, level: Level = "info") -> None:
        self.text, self.level = text, level
        if level == "bad":
            self.refusals += 1

    def warn(self, text: str) -> None:
        """Tell of trouble in the background, which leaves the operator's waiting keys valid."""
        self.say(text, "warning")

    def refuse(self, text: str) -> None:
        """Say that what was asked for has not been done."""
        self.say(text, "bad")


def error_text(error: BaseException) -> str:
    """Word an error for the operator."""
    if is_out_of_memory(error):
        return TOO_LITTLE_MEMORY
    if isinstance(error, HsiLabError):
        return str(error)
    return tr("That failed ({cause}).", cause=f"{type(error).__name__}: {error}")
