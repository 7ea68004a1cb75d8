"""Runs a pod in Docker, with what its specification asks of a kubelet and the kernel."""

import re
import socket
from base64 import b64decode
from contextlib import suppress
from http.client import HTTPConnection

from containers.checkout import IMAGE

NETWORK = "pods"


class Pod:
    def __init__(self, checkout, cluster, pod):
        self.checkout, self.spec, self.name = checkout, pod["spec"], pod["metadata"]["name"]
        [self.container] = self.spec["containers"]
        self.environment = self._environment(cluster)
        program, *words = self.container["command"] + self.container["args"]
        flags = ["--name", self.name, "--hostname", self.name, "--network", NETWORK, "--entrypoint", program]
        flags += ["--memory", self.container["resources"]["limits"]["memory"].removesuffix("i")]
        flags += [f"--env={name}={value}" for name, value in self.environment.items()]
        for service in cluster.get("services")["items"]:
            if service["spec"]["selector"].items() <= pod["metadata"]["labels"].items():
                flags += ["--network-alias", service["metadata"]["name"]]
        checkout.docker("run", "--detach", *flags, *self._security(), *self._volumes(cluster), IMAGE, *words)

    @property
    def address(self):
        return self.checkout.inspect(self.name)["NetworkSettings"]["Networks"][NETWORK]["IPAddress"]

    def port(self, name):
        return next(port["containerPort"] for port in self.container["ports"] if port["name"] == name)

    def passes(self, probe_name):
        probe = self.container[probe_name]
        assert self.checkout.inspect(self.name)["State"]["Running"], self.log()
        if "exec" in probe:
            return self._execute(probe) == 0
        with suppress(OSError):
            if "httpGet" in probe:
                return self.get(probe["httpGet"]["port"], probe["httpGet"]["path"]).status == 200
            with socket.create_connection((self.address, self.port(probe["tcpSocket"]["port"])), timeout=10):
                return True
        return False

    def get(self, port, path):
        connection = HTTPConnection(self.address, self.port(port), timeout=10)
        connection.request("GET", path, headers={"Connection": "close"})
        return connection.getresponse()

    def stop(self):
        """Gives the exit status."""
        if hook := self.container.get("lifecycle", {}).get("preStop"):
            assert self._execute(hook) == 0
        self.checkout.docker("stop", "--time", str(self.spec["terminationGracePeriodSeconds"]), self.name)
        return self.checkout.inspect(self.name)["State"]["ExitCode"]

    def log(self):
        done = self.checkout.run("docker", "logs", "--tail", "30", self.name)
        return done.stdout + done.stderr

    def _execute(self, action):
        return self.checkout.run("docker", "exec", self.name, *action["exec"]["command"], check=False).returncode

    def _environment(self, cluster):
        found = {"FETCHWARD_SERVICE_HOST": "10.96.0.9"} if self.spec["enableServiceLinks"] else {}
        for variable in self.container["env"]:
            if "valueFrom" in variable:
                source = variable["valueFrom"]["secretKeyRef"]
                value = b64decode(cluster.get("secret", source["name"])["data"][source["key"]]).decode()
            else:
                value = re.sub(r"\$\((\w+)\)", lambda reference: found[reference[1]], variable["value"])
            found[variable["name"]] = value
        return found

    def _security(self):
        context = self.spec["securityContext"] | self.container["securityContext"]
        assert context["seccompProfile"] == {"type": "RuntimeDefault"}  # Which Docker applies unasked.
        return [
            f"--user={context['runAsUser']}:{context['runAsGroup']}",
            f"--read-only={context['readOnlyRootFilesystem']}",
            f"--security-opt=no-new-privileges:{not context['allowPrivilegeEscalation']}",
            *(f"--cap-drop={name}" for name in context["capabilities"]["drop"]),
        ]

    def _volumes(self, cluster):
        volumes = {volume["name"]: volume for volume in self.spec.get("volumes", [])}
        for mount in self.container.get("volumeMounts", []):
            folder = self.checkout.folder.parent / f"{self.name}-{mount['name']}"
            folder.mkdir()
            if source := volumes[mount["name"]].get("configMap"):
                for name, text in cluster.get("configmap", source["name"])["data"].items():
                    (folder / name).write_text(text)
            else:  # A new volume is root's, and only fsGroup opens it.
                self.checkout.run("chgrp", str(self.spec["securityContext"]["fsGroup"]), folder)
                folder.chmod(0o2775)
            yield f"--volume={folder}:{mount['mountPath']}:{'ro' if mount.get('readOnly') else 'rw'}"
