"""A producer's own Celery app, with the tasks that follow its fetches."""

import os

from celery import Celery

URL = os.environ["FETCHWARD_REDIS_URL"].replace("unix://", "redis+socket://")
app = Celery(broker=URL, backend=URL)


@app.task(name="mine.first_line")
def first_line(page):
    return page["text"].splitlines()[0]


@app.task(name="mine.echo")
def echo(*values):
    return values[0]


@app.task(name="mine.reject")
def reject(page):
    raise ValueError(page["url"])
