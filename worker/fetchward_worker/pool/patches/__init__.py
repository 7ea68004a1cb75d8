"""Every use of Celery's and kombu's private parts. `pyproject.toml` pins their minor versions for its sake."""
