"""The students' settings for the built-in tasks, chosen on the tuning seeds."""

from typing import Any

SETTINGS: dict[str, dict[str, Any]] = {}
