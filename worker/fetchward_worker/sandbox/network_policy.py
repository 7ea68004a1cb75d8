"""The second wall on Kubernetes: the firewall's rules, as a NetworkPolicy for the pods of deploy/kubernetes/.

It has only ranges, so it cannot drop ISATAP addresses, which a mask marks. Those are left to the policy.
"""

from collections.abc import Iterable, Sequence
from ipaddress import IPv4Network, IPv6Network, ip_network

from fetchward_policy import Policy
from fetchward_policy.addresses import NAT64, Network
from fetchward_worker.sandbox.firewall import Opening, blocked_ranges, openings

_HEAD = """\
# Made by `fetchward firewall --format networkpolicy`. Make it again when the settings change.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {component}-egress
  namespace: fetchward
spec:
  podSelector:
    matchLabels: {{ app.kubernetes.io/name: fetchward, app.kubernetes.io/component: {component} }}
  policyTypes: [Egress]
  egress:"""


def network_policy(policy: Policy, services: Iterable[Opening], component: str) -> str:
    """YAML. Only addresses and numbers enter it, never a setting's text."""
    blocked = blocked_ranges(policy)
    public = [
        *_peer(IPv4Network("0.0.0.0/0"), blocked.ipv4),
        *_peer(IPv6Network("::/0"), blocked.ipv6),
        *_peer(NAT64, blocked.nat64),
    ]
    egress = _rule(public, "tcp", sorted(policy.allowed_ports))
    for address, protocol, port in sorted(openings(policy, services), key=str):
        egress += _rule(_peer(ip_network(address)), protocol, [port])
    return "\n".join([_HEAD.format(component=component), *(egress or ["    []"])])


def _rule(peers: Sequence[str], protocol: str, ports: Sequence[int]) -> list[str]:
    if not (peers and ports):  # To Kubernetes an empty list means all.
        return []
    listed = [f"        - {{ protocol: {protocol.upper()}, port: {port} }}" for port in ports]
    return ["    - ports:", *listed, "      to:", *peers]


def _peer(network: Network, blocked: Iterable[Network] = ()) -> list[str]:
    """Kubernetes takes only exceptions that are smaller than the range, and inside it."""
    holes = [each for each in blocked if each.overlaps(network)]
    if any(hole.prefixlen <= network.prefixlen for hole in holes):
        return []
    lines = ["        - ipBlock:", f'            cidr: "{network}"']
    if holes:
        lines += ["            except:", *(f'              - "{hole}"' for hole in holes)]
    return lines
