"""The settings of `litmine review`."""

from pydantic import Field

from litmine.settings import Settings

MAX_CURATOR_LENGTH = 80


class ReviewSettings(Settings):
    curator: str | None = Field(None, pattern=r"\S", max_length=MAX_CURATOR_LENGTH)
    """The name that decisions are recorded under. Default: the login name."""
    host: str = Field("127.0.0.1", min_length=1)
    """The address to listen on. Another one lets other machines connect, without encryption."""
    port: int = Field(0, ge=0, le=65535)
    """The port to listen on. With 0, a free one is chosen."""
    browser: bool = True
    """Open the page in the default browser."""
