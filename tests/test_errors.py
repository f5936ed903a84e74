import threading

import pytest

from bnlab.errors import InputWarning, recording, warn


def test_each_thread_keeps_its_own_warnings():
    recorded, turn = [], threading.Barrier(2)

    def work():
        with recording() as caught:
            turn.wait()
            warn("from the worker")
            turn.wait()
        recorded.extend(map(str, caught))

    worker = threading.Thread(target=work)
    worker.start()
    turn.wait()
    with pytest.warns(InputWarning) as shown:
        warn("from the main thread")
    turn.wait()
    worker.join()
    assert recorded == ["from the worker"]
    assert [str(warning.message) for warning in shown] == ["from the main thread"]
