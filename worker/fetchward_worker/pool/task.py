"""`fetchward.fetch`, the one task that a worker runs."""

from typing import Any

from celery import Celery
from celery.exceptions import Ignore

from fetchward import wire
from fetchward.page import Outcome, Page
from fetchward_worker.pool.jobs import Job
from fetchward_worker.pool.runner import Runner


def register(app: Celery, runner: Runner) -> None:
    def fetch(task: Any) -> dict[str, object] | None:
        """Celery then sends any callbacks, stores a producer's result, and acknowledges the job."""
        job: Job = task.request.properties["delivery_tag"]
        outcome = runner.run(job)
        if outcome is None:
            raise Ignore
        if job.is_native:
            return None  # Its result is in its record already.
        if job.is_terminated:
            task.backend.mark_as_revoked(job.id, "terminated", task.request, not task.request.ignore_result)
            raise Ignore
        for callback in job.stranded:  # Or whoever awaits the end of the chain would do so for ever.
            task.backend.mark_as_failure(callback, ValueError(str(outcome)))
        return producers_result(outcome)

    # Without `typing`, a callback that is itself a fetch is checked when it runs, like any other job.
    app.task(fetch, name=wire.TASK, bind=True, typing=False, shared=False, acks_late=True, resultrepr_maxsize=1)


def producers_result(outcome: Outcome) -> dict[str, object]:
    """A failed fetch is a result too, so that one 404 does not break a chord."""
    result = wire.result(outcome) | ({"text": str(outcome)} if isinstance(outcome, Page) else {})
    result.pop("content", None)
    return result
