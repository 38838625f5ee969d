import os
from datetime import datetime

from lakegate._native import Session


def session(
    config: str | None = None, env: str | None = None, now: datetime | str | None = None, reveal: bool = False
) -> Session:
    config = config or os.environ.get("LAKEGATE_CONFIG") or "lakegate.toml"
    return Session(config, env, now.isoformat() if isinstance(now, datetime) else now, reveal)
