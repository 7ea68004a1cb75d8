"""An allowlist and a deny list that go along with every call, such as a command's own or a team's."""

from dataclasses import dataclass

from fetchward.options import Options
from fetchward_policy import canonical_host, intersect_allowlists


@dataclass(frozen=True)
class HostLists:
    allow_hosts: tuple[str, ...] = ()  # Empty: all.
    deny_hosts: tuple[str, ...] = ()

    def apply(self, options: Options) -> Options:
        """A call's checked options, narrowed. Check them again: together the lists may be too long."""
        allowed = intersect_allowlists(self.allow_hosts or None, options.get("allow_hosts"))
        if allowed is not None and not allowed:  # An empty list is no option, but this too allows nothing.
            return options | {"allow_hosts": self.allow_hosts[:1], "deny_hosts": self.allow_hosts[:1]}
        denied = {canonical_host(host) or host for host in (*self.deny_hosts, *(options.get("deny_hosts") or ()))}
        return options | {"allow_hosts": allowed, "deny_hosts": denied or None}
