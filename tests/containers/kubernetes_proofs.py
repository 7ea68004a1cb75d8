"""The manifests on a real API server, and the pods that it admits as containers. There is no kubelet and no CNI."""

import json
import os
import re
import secrets
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
import yaml

from containers.checkout import IMAGE, PAGE, assert_renders_and_reads_office, documented, post_fetch
from containers.pods import NETWORK, Pod
from lab import eventually, free_port

COMPONENT = "app.kubernetes.io/component"
PODS = ["flower", "redis", "serve", "serve", "worker"]


class Cluster:
    def __init__(self, checkout, kubeconfig):
        self.checkout, self.environment = checkout, os.environ | {"KUBECONFIG": str(kubeconfig)}
        self.environment["KUBECACHEDIR"] = str(kubeconfig.parent / "cache")

    def run(self, *words, **more):
        return self.checkout.run(*words, env=self.environment, **more)

    def get(self, *words):
        return json.loads(self.run("kubectl", "get", "--namespace=fetchward", "--output=json", *words).stdout)

    def try_to_apply(self, text):
        words = ["apply", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "--filename=-"]
        return self.run("kubectl", *words, input=text, check=False)


@pytest.fixture(scope="module")
def cluster(checkout, tmp_path_factory):
    """etcd, the API server and the controllers that make pods, with all applied as the docs say."""
    folder, token, port = tmp_path_factory.mktemp("cluster"), secrets.token_hex(16), free_port()
    (folder / "tokens").write_text(f"{token},admin,admin,system:masters")
    checkout.run("openssl", "genrsa", "-out", folder / "accounts.key")
    server = {"server": f"https://127.0.0.1:{port}", "certificate-authority": str(folder / "apiserver.crt")}
    kubeconfig = {
        "clusters": [{"name": "test", "cluster": server}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    (folder / "kubeconfig").write_text(json.dumps(kubeconfig))
    cluster = Cluster(checkout, folder / "kubeconfig")

    with ExitStack() as stack:

        def start(line):
            log = stack.enter_context((folder / f"{line.split()[0]}.log").open("w"))
            process = stack.enter_context(subprocess.Popen(line.split(), cwd=folder, stdout=log, stderr=log))
            stack.callback(process.kill)

        start("etcd --unsafe-no-fsync")
        start(
            f"kube-apiserver --etcd-servers=http://127.0.0.1:2379 --bind-address=127.0.0.1 --secure-port={port}"
            " --advertise-address=127.0.0.1 --endpoint-reconciler-type=none --cert-dir=. --token-auth-file=tokens"
            " --service-account-issuer=test --service-account-key-file=accounts.key"
            " --service-account-signing-key-file=accounts.key --service-cluster-ip-range=10.96.0.0/24"
        )
        eventually(lambda: cluster.run("kubectl", "get", "--raw=/readyz", check=False).returncode == 0, 120)
        start(
            "kube-controller-manager --kubeconfig=kubeconfig --leader-elect=false --secure-port=0"
            " --controllers=serviceaccount,deployment,replicaset,statefulset"
        )
        [commands] = documented("sh", "create secret")
        assert (
            cluster.run("sh", "-ec", commands).stderr == ""
        )  # Pod Security warns of each Deployment that it will stop.
        yield cluster


@pytest.fixture(scope="module")
def admitted(cluster):
    def made():
        found = cluster.get("pods")["items"]
        return found if sorted(pod["metadata"]["labels"][COMPONENT] for pod in found) == PODS else None

    return eventually(made, 60)


@pytest.fixture(scope="module")
def pods(checkout, cluster, admitted):
    if not checkout.docker("images", "--quiet", IMAGE):  # The engine is new, so any image is of this checkout.
        checkout.docker("build", "--tag", IMAGE, "--file", "worker/Dockerfile", ".")
    checkout.docker("network", "create", NETWORK)
    specifications, running = {pod["metadata"]["labels"][COMPONENT]: pod for pod in admitted}, {}
    try:
        for name in ["redis", "worker", "serve", "flower"]:
            pod = running[name] = Pod(checkout, cluster, specifications[name])
            eventually(lambda pod=pod: pod.passes("startupProbe") and pod.passes("readinessProbe"), 120)
        yield running
    finally:
        checkout.run("docker", "rm", "--force", *(pod.name for pod in running.values()), check=False)


def service_and_key(pods):
    return f"http://{pods['serve'].address}:{pods['serve'].port('http')}", pods["serve"].environment["SERVE_KEY"]


def test_every_pod_is_admitted_at_the_restricted_level_and_a_laxer_one_is_not(cluster, admitted):
    for pod in admitted:
        copy = {**pod, "metadata": {"name": "copy", "namespace": "fetchward"}}
        assert cluster.try_to_apply(json.dumps(copy)).returncode == 0
        # The level `baseline` would admit this.
        refused = cluster.try_to_apply(json.dumps(copy).replace('"runAsNonRoot": true', '"runAsNonRoot": false'))
        assert 'is forbidden: violates PodSecurity "restricted' in refused.stderr


def test_every_selector_finds_its_pods(cluster, admitted):
    def selected(selector):
        terms = [f"{key}={value}" for key, value in selector.get("matchLabels", {}).items()]
        terms += [f"{each['key']} in ({','.join(each['values'])})" for each in selector.get("matchExpressions", [])]
        pods = cluster.get("pods", f"--selector={','.join(terms)}")["items"]
        return " ".join(sorted({pod["metadata"]["labels"][COMPONENT] for pod in pods}))

    policies = cluster.get("networkpolicies")["items"]
    assert {policy["metadata"]["name"]: selected(policy["spec"]["podSelector"]) for policy in policies} == {
        "default-deny": "flower redis serve worker",
        "to-redis-and-dns": "flower serve worker",
        "worker-egress": "worker",
        "redis-ingress": "redis",
        "serve-ingress": "serve",
        "metrics-ingress": "serve worker",
    }
    budgets = cluster.get("poddisruptionbudgets")["items"]
    assert [selected(budget["spec"]["selector"]) for budget in budgets] == ["serve", "worker"]
    ports = {pod["metadata"]["labels"][COMPONENT]: pod["spec"]["containers"][0]["ports"] for pod in admitted}
    for service in cluster.get("services")["items"]:
        name, [port] = service["metadata"]["name"], service["spec"]["ports"]
        assert selected({"matchLabels": service["spec"]["selector"]}) == name
        assert {"name": port["targetPort"], "containerPort": port["port"], "protocol": "TCP"} in ports[name]


@pytest.mark.parametrize(
    ("flags", "settings"),
    [
        ([], {"DENY_EXTRA": "0.0.0.0/0,64:ff9b::/32,2606:2800::/32", "DNS_SERVERS": "10.0.0.53,[fd00::53]:5353"}),
        ([], {"ALLOWED_PORTS": "[]"}),
        (["--redis-only", "--redis", "redis://10.0.0.5"], {}),
    ],
)
def test_the_api_server_takes_the_policy_for_other_settings(cluster, flags, settings):
    variables = [f"FETCHWARD_{key}={value}" for key, value in settings.items()]
    made = cluster.run("env", *variables, "fetchward", "firewall", "--format", "networkpolicy", *flags)
    done = cluster.try_to_apply(made.stdout)
    assert (done.returncode, done.stderr) == (0, "")


def test_the_pods_fetch_render_and_read_office_files(pods):
    service, key = service_and_key(pods)
    assert "# Night trains" in post_fetch(service, key, PAGE)[1]["text"]
    assert post_fetch(service, key, "https://inside.example.com/")[1]["error"] == "host_not_fetchable"
    assert_renders_and_reads_office(service, key)


def test_no_pod_has_a_privilege_or_a_password_that_it_does_not_need(checkout, pods):
    for pod in pods.values():
        checkout.assert_unprivileged(pod.name)
    held = {name: {key for key in pod.environment if re.search("PASSWORD|KEY", key)} for name, pod in pods.items()}
    assert held["worker"] == {"REDIS_WORKER_PASSWORD"}
    assert held["serve"] == {"REDIS_SERVE_PASSWORD", "SERVE_KEY"}
    assert held["flower"] == {"REDIS_FLOWER_PASSWORD", "FLOWER_PASSWORD"}


def test_keda_names_the_workers_and_metrics_that_they_have(checkout, cluster, pods):
    scaling = yaml.safe_load((checkout.folder / "deploy/kubernetes/keda/worker.yaml").read_text())["spec"]
    workers, _ = yaml.safe_load_all((checkout.folder / "deploy/kubernetes/worker.yaml").read_text())
    assert "replicas" not in workers["spec"]
    assert pods["worker"].name.startswith(
        cluster.get("deployment", scaling["scaleTargetRef"]["name"])["metadata"]["name"]
    )
    asked = set(re.findall(r"fetchward_\w+", scaling["triggers"][0]["metadata"]["query"]))
    offered = set(re.findall(r"(?m)^(\w+) ", pods["worker"].get("metrics", "/metrics").read().decode()))
    assert "fetchward_queue_depth" in asked
    assert asked <= offered


def test_without_redis_a_worker_is_not_ready_and_nothing_is_restarted(pods, checkout):
    assert pods["redis"].stop() == 0
    assert not pods["worker"].passes("readinessProbe")
    assert [name for name in ("worker", "serve", "flower") if not pods[name].passes("livenessProbe")] == []
    checkout.docker("start", pods["redis"].name)
    eventually(lambda: pods["worker"].passes("readinessProbe"), 60)
    assert pods["redis"].passes("livenessProbe")


def test_a_call_outlasts_the_stop_of_its_service_and_its_worker(pods, origin):
    origin.serve("/slow-pod", delay=12)
    with ThreadPoolExecutor() as threads:
        call = threads.submit(post_fetch, *service_and_key(pods), f"{PAGE}slow-pod")
        eventually(lambda: origin.busy)
        assert list(threads.map(Pod.stop, [pods["serve"], pods["worker"]])) == [0, 0]
        assert call.result()[0] == 200
