import threading
from contextlib import ExitStack

from fetchward_worker.deadline import Budget, Gate
from rig import failure


def test_a_gate_is_as_wide_as_it_says_and_opens_again():
    gate = Gate(2)
    with ExitStack() as through:
        for _ in range(2):
            through.enter_context(Budget(5)).hold(gate)
        with failure("timeout"), gate.passage(Budget(0.05)):
            pass
    with Budget(5) as first, Budget(5) as second:
        for budget in (first, second):
            budget.hold(gate)


def test_cancelling_ends_a_wait():
    cancelled = threading.Event()
    threading.Timer(0.05, cancelled.set).start()
    with failure("cancelled"):
        Budget(60, cancelled).wait(threading.Event())
