import threading
from contextlib import ExitStack

from fetchward_worker.deadline import Deadline, FairSemaphore
from rig import failure


def test_a_gate_is_as_wide_as_it_says_and_opens_again():
    gate = FairSemaphore(2)
    with ExitStack() as through:
        for _ in range(2):
            through.enter_context(Deadline(5)).hold(gate)
        with failure("timeout"), gate.slot(Deadline(0.05)):
            pass
    with Deadline(5) as first, Deadline(5) as second:
        for deadline in (first, second):
            deadline.hold(gate)


def test_cancelling_ends_a_wait():
    cancelled = threading.Event()
    threading.Timer(0.05, cancelled.set).start()
    with failure("cancelled"):
        Deadline(60, cancelled).wait(threading.Event())
