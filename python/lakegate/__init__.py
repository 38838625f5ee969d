"""A quality gate for data lakes: DQDL rules and SQL expectations on frames, files and whole lakes."""

from lakegate._check import check, parse, profile, suggest
from lakegate._errors import DataFailed, LakegateError, RulesError
from lakegate._lake import Lake
from lakegate._native import VERSION, Frame
from lakegate._result import Result

__version__ = VERSION
__all__ = [
    "DataFailed",
    "Frame",
    "Lake",
    "LakegateError",
    "Result",
    "RulesError",
    "check",
    "parse",
    "profile",
    "suggest",
]
