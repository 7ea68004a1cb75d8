"""The pipeline as a Celery worker, with what needs Redis: delivery, the cache and host limits."""
