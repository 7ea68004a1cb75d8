"""Who may call the service, and what each team may ask of it."""

import hmac
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from fetchward.options import Request, from_json
from fetchward_policy import FetchError, Reason
from fetchward_worker.errors import SettingsError
from fetchward_worker.host_lists import HostLists
from fetchward_worker.servers import keys
from fetchward_worker.settings import Team


class Caller:
    """A team whose settings have been checked. `local` is what the service itself adds to each call of a pool."""

    def __init__(self, team: Team, local: HostLists) -> None:
        self.name, self.rate, self.concurrency = team.name, team.rate, team.concurrency
        self.key_digest, self._max_chars = team.key_sha256.lower(), team.max_chars
        self._host_lists = HostLists(team.allow_hosts, team.deny_hosts), local
        try:
            lists = {"allow_hosts": team.allow_hosts or None, "deny_hosts": team.deny_hosts}
            own = Request.checked("", lists | {"private_hosts": team.private_hosts})
            self.private_hosts = frozenset(own.options["private_hosts"] or ())
            self.request({"url": ""}, ())  # Together with the local ones, the lists may be too long.
        except FetchError as error:
            raise SettingsError(f"bad setting in the team {team.name}: {str(error).rpartition('. ')[0]}") from None

    def request(self, arguments: Mapping[str, Any], offered: Collection[str]) -> Request:
        """The request for a call's `url` and options, narrowed to what the team may have."""
        given = from_json(arguments)
        url = given.pop("url", None)
        if unknown := [name for name in given if name not in offered]:
            raise Reason.BAD_OPTION.error(
                problem=f"{unknown[0]!a:.40} is not an option (those are {', '.join(offered)})"
            )
        options = Request.checked(url, given).options
        for host_lists in self._host_lists:
            options = host_lists.apply(options)
        asked = options["private_hosts"]
        options["private_hosts"] = self.private_hosts if asked is None else self.private_hosts.intersection(asked)
        options["ceiling"] = self._max_chars
        # In a shared cache, `cached`, a text's age and a call's speed would each tell what others have fetched.
        options["partition"] = self.name
        return Request.checked(url, options)


class Teams:
    def __init__(self, teams: Sequence[Team], local: HostLists, exact_hosts: Collection[str] | None) -> None:
        """`exact_hosts` are those of `allow_exact`, or None if only the pool's workers know them."""
        self.callers = [Caller(team, local) for team in teams]
        names, digests = Counter(team.name for team in teams), Counter(each.key_digest for each in self.callers)
        for caller in self.callers:
            if names[caller.name] > 1:
                raise SettingsError(f"bad setting `teams`: two teams have the name {caller.name}")
            if digests[caller.key_digest] > 1:
                raise SettingsError(f"bad setting `teams`: {caller.name} has the same key as another team")
            if caller.key_digest == keys.digest(""):  # As from hashing a variable that was not set.
                raise SettingsError(f"bad setting `teams`: the key_sha256 of {caller.name} is that of an empty key")
            if exact_hosts is not None and (unknown := sorted(caller.private_hosts.difference(exact_hosts))):
                raise SettingsError(
                    f"bad setting in the team {caller.name}: private_hosts has {unknown[0]}, and allow_exact does not"
                )

    def authenticate(self, authorization: bytes) -> Caller | None:
        """The team whose key an Authorization header holds. All are compared, each in constant time."""
        scheme, _, key = authorization.partition(b" ")
        digest = keys.digest(key.strip())
        matches = [caller for caller in self.callers if hmac.compare_digest(caller.key_digest, digest)]
        return matches[0] if matches and scheme.lower() == b"bearer" else None
