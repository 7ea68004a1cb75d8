import threading
import time
from contextlib import ExitStack

from fetchward_worker.deadline import Deadline, FairSemaphore
from rig import failure


def test_a_semaphore_is_as_wide_as_it_says_and_opens_again():
    semaphore = FairSemaphore(2)
    with ExitStack() as through:
        for _ in range(2):
            through.enter_context(Deadline(5)).hold(semaphore)
        with failure("timeout"), semaphore.slot(Deadline(0.05)):
            pass
    with Deadline(5) as first, Deadline(5) as second:
        for deadline in (first, second):
            deadline.hold(semaphore)


def test_cancelling_ends_a_wait():
    cancelled = threading.Event()
    threading.Timer(0.05, cancelled.set).start()
    with failure("cancelled"):
        Deadline(60, cancelled).wait(threading.Event())


def test_one_key_cannot_hold_every_slot():
    semaphore = FairSemaphore(3, per_key=2)
    with Deadline(5) as first, Deadline(5) as second, Deadline(5) as other:
        first.hold(semaphore, "slow")
        second.hold(semaphore, "slow")
        with failure("timeout"), semaphore.slot(Deadline(0.05), "slow"):
            pass
        other.hold(semaphore, "quick")


def test_a_pause_postpones_the_timeout_but_not_the_callers_deadline():
    with (deadline := Deadline(60)).paused():
        assert deadline.left() > 60
    assert deadline.left() <= 60
    with (late := Deadline(60, latest=time.time() + 0.05)).paused(), failure("timeout"):
        late.sleep(30)
