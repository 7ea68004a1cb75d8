"""Why a process cannot start. A fetch that fails is a `FetchError` instead."""


class StartupError(Exception):
    """Something stands in the way of a start. The message names it."""


class SettingsError(StartupError, ValueError):
    """A setting is unknown or has a bad value. The message names it."""
