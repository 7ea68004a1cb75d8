from fetchward_policy.errors import ErrorCode, FetchError, Reason
from fetchward_policy.routes import Route, media_type, route_for

__all__ = ["ErrorCode", "FetchError", "Reason", "Route", "media_type", "route_for"]
