"""The line for browsers, without any."""

import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

from fetchward_worker.browser.line import Line
from fetchward_worker.deadline import Deadline
from rig import failure


def take_turn(line, seconds, is_bulk):
    with line.turn("a.test", SimpleNamespace(deadline=Deadline(seconds, is_bulk=is_bulk))):
        return True


def test_only_a_bulk_jobs_wait_is_left_out_of_its_timeout():
    line = Line(1)
    with ThreadPoolExecutor() as threads:
        with line.turn("a.test", SimpleNamespace(deadline=Deadline(60))):
            bulk = threads.submit(take_turn, line, 0.2, is_bulk=True)
            with failure("timeout"):
                take_turn(line, 0.2, is_bulk=False)
            time.sleep(0.2)
        assert bulk.result()
