"""The walls behind the policy: seccomp, parser processes and the firewall."""
