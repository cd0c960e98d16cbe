"""Worker processes, kept warm between runs, and threads that stand in for them.

Each worker has its own pipe, unlike those of a pool: the engine has to know which one is ready,
which batch one died in, and must be able to end a busy one at once.
"""

from __future__ import annotations

import ctypes
import gc
import os
import pickle
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from multiprocessing.util import Finalize
from queue import SimpleQueue
from typing import Any

from joblib.externals.loky.backend import get_context

from foldwise.engine.backends.base import LostBatch
from foldwise.engine.backends.shipping import edited_files
from foldwise.engine.isolation import abandon

_IDLE_SECONDS = 300.0

# Libraries size their pools from these as they load.
_ONE_THREAD = dict.fromkeys(
    (
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "BLIS_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "NUMEXPR_NUM_THREADS",
        "POLARS_MAX_THREADS",
        "LOKY_MAX_CPU_COUNT",
    ),
    "1",
)


class WorkerProcess:
    """A process that runs calls in the order given. It is spawned afresh, never forked."""

    def __init__(self) -> None:
        context = get_context("loky")
        self._connection, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs,), env=_ONE_THREAD)
        self._process.start()
        theirs.close()
        self.surroundings = _surroundings()
        self.alive = True
        self._lock = threading.Lock()
        self._pending: deque[Future[Any]] = deque()
        # Unlike atexit, this also runs when the caller is itself a multiprocessing child.
        self._at_exit = Finalize(None, self.stop, exitpriority=10)
        threading.Thread(target=self._receive, name="foldwise-results", daemon=True).start()

    def call(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        """Queue a call. If the process dies, the future fails with `LostBatch`."""
        future: Future[Any] = Future()
        with self._lock:
            if not self.alive:
                future.set_exception(LostBatch("it had already ended", started=False))
                return future
            self._pending.append(future)
        # A broken pipe shows on the receiving side too, which fails the future.
        with suppress(OSError):
            self._connection.send_bytes(pickle.dumps((function, arguments)))
        return future

    def stop(self) -> None:
        """End the process now."""
        if self.alive:
            with suppress(OSError):
                os.kill(self._process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))

    def _receive(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                # A child of the worker can hold the pipe open after the worker has died.
                if not self._connection.poll(1.0):
                    if self._process.is_alive():
                        continue
                    break
                reply = self._connection.recv_bytes()
                _settle(self._pending.popleft(), _unwrap, reply)
        self._process.join(5)
        with self._lock:
            self.alive = False
        self._at_exit.cancel()
        self._connection.close()
        code = self._process.exitcode or 0
        reason = f"exit code {code}" if code >= 0 else f"signal {-code}: {signal.strsignal(-code)}"
        for place, future in enumerate(self._pending):
            future.set_exception(LostBatch(reason, started=place == 0))


class WorkerThread:
    """A thread of this process that runs calls in turn, leaving the caller free for Ctrl-C."""

    def __init__(self) -> None:
        self._calls: SimpleQueue[tuple[Any, ...] | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._serve, name="foldwise-fits", daemon=True)
        self._thread.start()

    def call(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        """Queue a call."""
        future: Future[Any] = Future()
        self._calls.put((future, function, *arguments))
        return future

    def finish(self) -> None:
        """Let the thread end once its calls are done."""
        self._calls.put(None)

    def interrupt(self) -> None:
        """End the current call as Ctrl-C would: at once, or when native code returns."""
        self.finish()
        ctypes.pythonapi.PyThreadState_SetAsyncExc(
            ctypes.c_ulong(self._thread.ident or 0), ctypes.py_object(_Interrupted)
        )

    def leave(self, deadline: float) -> None:
        """Wait for the thread until `deadline`, and then carry on without it."""
        self._thread.join(max(0.0, deadline - time.monotonic()))
        abandon(self._thread.ident or 0)

    def _serve(self) -> None:
        with suppress(_Interrupted):
            while (call := self._calls.get()) is not None:
                _settle(*call)


class _Interrupted(BaseException):
    pass


def stop_threads(threads: list[WorkerThread]) -> None:
    """Interrupt threads, and wait at most a second for them all."""
    for thread in threads:
        thread.interrupt()
    deadline = time.monotonic() + 1.0
    for thread in threads:
        thread.leave(deadline)


_idle: dict[WorkerProcess, threading.Timer] = {}
_idle_lock = threading.Lock()


def take_idle() -> WorkerProcess | None:
    """Return a warm worker that imports what this process would, if there is one."""
    with _idle_lock:
        while _idle:
            worker, timer = _idle.popitem()
            timer.cancel()
            if worker.alive and worker.surroundings == _surroundings():
                return worker
            worker.stop()
    return None


def release(worker: WorkerProcess) -> None:
    """Keep a worker for later runs, for a few minutes."""

    def dismiss() -> None:
        with _idle_lock:
            if _idle.get(worker) is timer:
                del _idle[worker]
                worker.stop()

    timer = threading.Timer(_IDLE_SECONDS, dismiss)
    timer.daemon = True
    with _idle_lock:
        _idle[worker] = timer
    timer.start()


def _surroundings() -> tuple[Any, ...]:
    # pytest renames this variable for every test, which would start new workers for each.
    environment = {key: value for key, value in os.environ.items() if key != "PYTEST_CURRENT_TEST"}
    return list(sys.path), os.getcwd(), environment, edited_files()


def _settle(future: Future[Any], function: Callable[..., Any], *arguments: Any) -> None:
    try:
        result = function(*arguments)
    except _Interrupted:
        raise
    except BaseException as error:
        future.set_exception(error)
    else:
        future.set_result(result)


def _unwrap(reply: bytes) -> Any:
    result, error = pickle.loads(reply)
    if error is not None:
        raise error
    return result


def _serve(connection: Any) -> None:
    """Run in the worker: answer calls until the parent goes."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    requests: SimpleQueue[bytes] = SimpleQueue()

    def listen() -> None:
        with suppress(EOFError, OSError):
            while True:
                requests.put(connection.recv_bytes())
        # Nobody is left to want the fit in progress.
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    n_modules = 0
    while True:
        function, arguments = pickle.loads(requests.get())
        try:
            reply = pickle.dumps((function(*arguments), None))
        except Exception as error:
            reply = pickle.dumps((None, RuntimeError(f"{type(error).__name__}: {error}")))
        sys.stdout.flush()
        connection.send_bytes(reply)
        if len(sys.modules) != n_modules:
            # As in `freeze_heap`, but for good: these are the frameworks' own objects.
            n_modules = len(sys.modules)
            gc.freeze()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)
