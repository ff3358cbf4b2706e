from numba.core import event

from milrun.experiment.running import clock


def test_compilation_is_left_out_of_a_time():
    seconds = iter([10, 11, 16, 18]).__next__
    row = {}
    with clock.timed(row, "seconds", seconds), event.trigger_event("numba:compiler_lock"):
        event.start_event("numba:compiler_lock")
        event.end_event("numba:compiler_lock")
    assert row == {"seconds": 3}
