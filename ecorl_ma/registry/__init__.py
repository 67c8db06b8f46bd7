"""Finding tasks, teachers and students by name, file or object, whether built in or not."""

from ecorl_ma.registry.plugin import Plugin, resolve

__all__ = ["Plugin", "resolve"]
