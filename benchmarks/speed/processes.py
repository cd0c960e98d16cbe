"""Give each contender a fresh process of its own, so that its first run is a cold start."""

from __future__ import annotations

import math
import multiprocessing
from contextlib import suppress
from typing import Any

import psutil

from benchmarks.speed.contenders import serve
from benchmarks.speed.workloads import WORKLOADS

_SAMPLE_SECONDS = 0.05


class Runner:
    """One contender on one workload."""

    def __init__(self, contender: str, workload: str, assignments: list[Any]) -> None:
        context = multiprocessing.get_context("spawn")
        self._connection, theirs = context.Pipe()
        self._process = context.Process(
            target=_serve, args=(theirs, contender, workload, assignments)
        )
        self._process.start()
        theirs.close()

    def seconds(self, patience: float | None = None) -> float:
        """Run once, and wait until workers that are still starting have gone quiet.

        A run that outlasts `patience` is ended, and counts as infinitely long.
        """
        self._connection.send(True)
        if not self._connection.poll(patience):
            self.close()
            return math.inf
        seconds = float(self._connection.recv())
        used = -1.0
        while (now := self._total(lambda process: sum(process.cpu_times()[:2]))) > used + 0.015:
            used = now
            self._connection.poll(0.1)
        return seconds

    def peak_megabytes(self) -> float:
        """Run once, sampling the memory of all processes, with shared pages counted once."""
        self._connection.send(True)
        peak = 0.0
        while not self._connection.poll(_SAMPLE_SECONDS if peak else 0) or not peak:
            peak = max(peak, self._total(_own_memory))
        self._connection.recv()
        return peak / 2**20

    def close(self) -> None:
        if not self._process.is_alive():
            return
        self._connection.send(False)
        self._process.join(2)
        # joblib's idle workers would otherwise hold their parent up for minutes.
        for process in self._family():
            with suppress(psutil.Error):
                process.terminate()
        self._process.join()

    def _family(self) -> list[psutil.Process]:
        with suppress(psutil.Error):
            parent = psutil.Process(self._process.pid)
            return [*parent.children(recursive=True), parent]
        return []

    def _total(self, measure: Any) -> float:
        total = 0.0
        for process in self._family():
            with suppress(psutil.Error):
                total += measure(process)
        return total


def _own_memory(process: psutil.Process) -> float:
    """Private memory and a fair share of mapped data, without code that other contenders share."""
    maps = process.memory_maps()
    return float(sum(part.pss for part in maps if ".so" not in part.path))


def _serve(connection: Any, contender: str, workload: str, assignments: list[Any]) -> None:
    serve(connection, contender, WORKLOADS[workload], assignments)
