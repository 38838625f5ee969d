import os
from datetime import datetime

from lakegate._native import Session


def default_config() -> str:
    return os.environ.get("LAKEGATE_CONFIG") or "lakegate.toml"


def session(
    config: str | None = None, env: str | None = None, now: datetime | str | None = None, reveal: bool = False
) -> Session:
    config = config or default_config()
    return Session(config, env, now.isoformat() if isinstance(now, datetime) else now, reveal)
