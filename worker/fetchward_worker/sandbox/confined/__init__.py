"""The untrusted side of the sandbox. No worker imports this: it runs in processes of its own."""
