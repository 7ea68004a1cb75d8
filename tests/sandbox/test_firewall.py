"""The rules as the kernel applies them. Every packet stays in a new network namespace that has no way out."""

import json
import random
import subprocess
import sys
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from pathlib import Path

import pytest
import yaml

from fetchward_policy import AdmittedUrl
from fetchward_policy.addresses import BLOCKS, NAT64, blocking
from fetchward_worker.settings import load
from lab import need, need_program
from rig import command

ROOT = Path(__file__).parents[2]
SECCOMP = ROOT / "seccomp"
UNSHARE = ["unshare", "--map-root-user", "--net"]
SETTINGS = """
allowed_ports = [443, 8443]
dns_servers = ["10.0.0.53", "[fd00::53]:5353"]
proxy = "http://10.0.0.80:3128"
deny_extra = ["93.184.216.0/25", "10.1.0.0/16", "2606:2800::/32", "64:ff9b::808:800/120"]
allow_exact = [
  {host = "wiki.corp", address = "10.1.2.3", ports = [8080]},
  {host = "wiki.corp", address = "fd00::7"},
]
"""
# What those settings and a Redis at 127.0.0.5:6390 open, with one public address.
OPENED = {("tcp", "10.1.2.3", 8080), ("tcp", "fd00::7", 443), ("tcp", "fd00::7", 8443), ("tcp", "10.0.0.80", 3128)}
OPENED |= {("tcp", "127.0.0.5", 6390), ("tcp", "1.2.3.4", 443), ("tcp", "1.2.3.4", 8443)}
OPENED |= {(protocol, *server) for protocol in ("tcp", "udp") for server in [("10.0.0.53", 53), ("fd00::53", 5353)]}

# In the namespace every address is local, and each dial is at a listener of its own.
PRELUDE = """
import contextlib, json, select, socket, subprocess, sys
rules, given = json.load(sys.stdin)
assert [name for _, name in socket.if_nameindex()] == ["lo"]
subprocess.run("ip link set lo up && ip route add local 0/0 dev lo && ip -6 route add local ::/0 dev lo",
               shell=True, check=True)

def nft(text):
    subprocess.run(["nft", "-f", "-"], input=text.encode(), check=True)

def arrives(sock):
    return bool(select.select([sock], [], [], 0.01)[0])

def dial(protocol, address, port):
    family, home = (socket.AF_INET6, "::1") if ":" in address else (socket.AF_INET, "127.0.0.1")
    kind = socket.SOCK_STREAM if protocol == "tcp" else socket.SOCK_DGRAM
    with socket.socket(family, kind) as server, socket.socket(family, kind) as client:
        server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        server.setsockopt(socket.SOL_IP, 15, 1)  # IP_FREEBIND
        server.bind((address, port))
        protocol == "tcp" and server.listen()
        client.bind((home, 0))
        client.setblocking(False)
        with contextlib.suppress(OSError):
            client.connect((address, port))
            client.send(b".")
        return arrives(server)
"""


@pytest.fixture
def config(tmp_path):
    (tmp_path / "settings.toml").write_text(SETTINGS)
    return tmp_path / "settings.toml"


def printed(*words, **env):
    done = command("firewall", *words, env=env)
    assert done.returncode == 0, done.stderr
    return done.stdout


def sealed(program, rules, given=None):
    """Runs a program in an empty namespace, and gives the value that it leaves in `found`."""
    need_program("nft", "ip", "unshare")
    need(subprocess.run([*UNSHARE, "nft", "list", "ruleset"]).returncode == 0, "network namespaces with nftables")
    words = [*UNSHARE, sys.executable, "-c", f"{PRELUDE}\n{program}\nprint(json.dumps(found))"]
    done = subprocess.run(words, input=json.dumps([rules, given]), capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def reached(rules, targets):
    """The targets that the rules let through. Each must be within reach without them."""
    program = "before = [dial(*each) for each in given]; nft(rules); found = before, [dial(*each) for each in given]"
    before, after = sealed(program, rules, targets)
    assert [target for target, arrived in zip(targets, before, strict=True) if not arrived] == []
    return {target for target, arrived in zip(targets, after, strict=True) if arrived}


def samples(policy):
    """Addresses at both edges of every range, inside it, and at random."""
    chance = random.Random(4)
    addresses = {IPv4Address(chance.getrandbits(32)) for _ in range(60)}
    addresses |= {IPv6Address(1 << 125 | chance.getrandbits(125)) for _ in range(60)}
    for network in [*(block.network for block in BLOCKS), *policy.deny_extra, NAT64]:
        first, last, kind = int(network[0]), int(network[-1]), type(network[0])
        numbers = [first - 1, first, chance.randint(first, last), last, last + 1]
        addresses |= {kind(number) for number in numbers if 0 < number < 2**network.max_prefixlen - 1}
    addresses |= {NAT64[int(address)] for address in addresses if address.version == 4}
    addresses |= {ip_address(f"2a00:1::{mark}:808:808") for mark in ["0:5efe", "200:5efe", "400:5efe", "0:5eff"]}
    addresses |= {ip_address("64:ff9b::808:808"), ip_address("8.8.8.8")}
    return addresses


def test_the_rules_agree_with_the_policy(config):
    policy = load(config).policy()
    addresses = samples(policy) - {ip_address("127.255.255.255")}  # Loopback's broadcast address.

    def takes_tcp(address):  # No socket can dial the others, with rules or without.
        return not (address.is_multicast or (address.version == 6 and (address.is_link_local or address.ipv4_mapped)))

    url = AdmittedUrl("https://any.test/", "https", "any.test", 443, None)
    verdicts = {("tcp", str(each), 443): policy.refusal(url, each) for each in filter(takes_tcp, addresses)}
    permitted = {target for target, refusal in verdicts.items() if refusal is None}
    assert 100 < len(permitted) < len(verdicts) - 100
    assert reached(printed("--config", config), sorted(verdicts)) == permitted


def test_an_opening_is_one_protocol_at_one_address_and_port(config):
    addresses, ports = {address for _, address, _ in OPENED}, {port for *_, port in OPENED}
    targets = [(protocol, address, port) for protocol in ("tcp", "udp") for address in addresses for port in ports]
    assert reached(printed("--config", config, "--redis", "redis://127.0.0.5:6390"), targets) == OPENED


def test_redis_and_the_proxy_are_found_by_name(lab):
    proxy = lab.site("127.0.0.9")
    rules = printed("--config", lab.config(proxy=f"http://{proxy.host}:3128"), "--redis", "rediss://localhost")
    targets = [("tcp", address, port) for address in ("127.0.0.1", "127.0.0.9") for port in (3128, 6379)]
    assert reached(rules, targets) == {("tcp", "127.0.0.9", 3128), ("tcp", "127.0.0.1", 6379)}


def test_the_rules_for_the_service_let_out_redis_alone(config):
    targets = [("tcp", "127.0.0.5", 6390), ("tcp", "127.0.0.5", 443), ("tcp", "1.2.3.4", 443)]
    targets += [("tcp", "10.1.2.3", 8080), ("tcp", "10.0.0.80", 3128), ("udp", "10.0.0.53", 53)]
    only = ["--config", config, "--redis-only", "--redis"]
    assert reached(printed(*only, "redis://127.0.0.5:6390"), targets) == {targets[0]}
    assert reached(printed(*only, "unix:///run/redis.sock"), targets) == set()


def egress(*words, **env):
    return yaml.safe_load(printed("--format", "networkpolicy", *words, **env))["spec"]["egress"]


def lets_out(rules, protocol, address, port):
    """A NetworkPolicy's egress rules as Kubernetes defines them, where an empty list matches everything."""

    def covers(block):
        holes = map(ip_network, block.get("except", []))
        return ip_address(address) in ip_network(block["cidr"]) and not any(ip_address(address) in h for h in holes)

    return any(
        (not rule.get("ports") or {"protocol": protocol.upper(), "port": port} in rule["ports"])
        and (not rule.get("to") or any(covers(peer["ipBlock"]) for peer in rule["to"]))
        for rule in rules
    )


def test_the_committed_network_policy_is_what_the_command_makes():
    made = printed("--format", "networkpolicy", "--config", ROOT / "worker/config/fetchward.toml")
    assert made == (ROOT / "deploy/kubernetes/worker-egress.yaml").read_text()


@pytest.mark.parametrize(
    "deny_extra", ["[]", "", "0.0.0.0/0", "::/0", "0.0.0.0/1,128.0.0.0/1,::/0", "64:ff9b::/32", "64:ff9b::/96"]
)
def test_the_network_policy_agrees_with_the_policy_but_for_isatap(config, deny_extra):
    variables = {"FETCHWARD_DENY_EXTRA": deny_extra}  # Empty leaves the file's.
    policy, rules = load(config, variables).policy(), egress("--config", config, **variables)
    url = AdmittedUrl("https://any.test/", "https", "any.test", 443, None)
    differing = [
        address
        for address in samples(policy)
        if lets_out(rules, "tcp", address, 443) != (policy.refusal(url, address) is None)
    ]
    assert {getattr(blocking(address), "name", address) for address in differing} <= {"ISATAP"}


def test_a_network_policy_opens_the_settings_services_and_not_this_machines(config):
    addresses, ports = {address for _, address, _ in OPENED}, {port for *_, port in OPENED}
    targets = [(protocol, address, port) for protocol in ("tcp", "udp") for address in addresses for port in ports]
    rules = egress("--config", config, "--redis", "redis://127.0.0.5:6390")
    assert {target for target in targets if lets_out(rules, *target)} == OPENED
    assert egress(FETCHWARD_ALLOWED_PORTS="[]") == []
    by_name = egress("--config", config, "--redis-only", "--redis", "redis://localhost")
    assert {port["port"] for rule in by_name for port in rule["ports"]} == {6379}


def test_a_proxy_with_no_address_gives_no_rules(lab):
    done = command("firewall", "--config", lab.config(proxy="http://nowhere.lab.test:3128"))
    assert (done.returncode, done.stdout) == (2, "")
    assert "nowhere.lab.test has no address" in done.stderr


def test_loading_again_replaces_the_rules_and_no_others(config):
    program = """
nft("table inet other {}")
nft(rules)
found = [dial("tcp", "1.2.3.4", 8443)]
nft(given)
found += [dial("tcp", "1.2.3.4", 8443), b"inet other" in subprocess.check_output(["nft", "list", "tables"])]
"""
    narrower = printed("--config", config, FETCHWARD_ALLOWED_PORTS="[]", FETCHWARD_ALLOW_EXACT="[]")
    assert sealed(program, printed("--config", config), narrower) == [True, False, True]


@pytest.mark.parametrize("is_tracked", [True, False], ids=["tracked before", "first seen after"])
def test_an_earlier_outgoing_flow_ends_and_an_incoming_one_is_answered(config, is_tracked):
    # The peer is in a second namespace, so that its own packets do not meet the rules.
    program = """
import ctypes, os
libc, ours = ctypes.CDLL(None), os.open("/proc/self/ns/net", os.O_RDONLY)
def sh(line):
    subprocess.run(line, shell=True, check=True)

sh("ip route del local 0/0 dev lo table local")
assert libc.unshare(0x40000000) == 0  # CLONE_NEWNET
sh(f"ip link add far type veth peer near netns /proc/{os.getpid()}/fd/{ours}")
sh("ip address add 10.9.0.2/24 dev far && ip link set far up")
far_server, visitor = socket.create_server(("10.9.0.2", 443)), socket.socket()
assert libc.setns(ours, 0) == 0
sh("ip address add 10.9.0.1/24 dev near && ip link set near up")

if given:
    nft("table inet other { chain c { type filter hook output priority 0; ct state new accept; }; }")
near = socket.create_connection(("10.9.0.2", 443))
far, _ = far_server.accept()
nft(rules)
far.send(b"first")
select.select([near], [], [], 0.3)
near.send(b"secret")

metrics = socket.create_server(("10.9.0.1", 9100))
visitor.settimeout(5)
visitor.connect(("10.9.0.1", 9100))
metrics.accept()[0].send(b"answer")
found = bool(select.select([far], [], [], 0.5)[0]), visitor.recv(9).decode()
"""
    assert sealed(program, printed("--config", config), is_tracked) == [False, "answer"]


def test_the_containers_profile_allows_all_that_a_worker_needs():
    worker, container = (json.loads((SECCOMP / f"{name}.json").read_text()) for name in ("worker", "container"))

    def calls(profile):
        return [(name, rule["action"], rule.get("args")) for rule in profile["syscalls"] for name in rule["names"]]

    granted = calls(container)
    assert [
        call for call in calls(worker) if call not in granted and (call[0], "SCMP_ACT_ALLOW", None) not in granted
    ] == []
    assert container["defaultAction"] == "SCMP_ACT_ERRNO"
    assert container["archMap"] == worker["archMap"]
