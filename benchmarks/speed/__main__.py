"""Time foldwise beside its peers, interleaved, and print Markdown tables. Linux only.

python -m benchmarks.speed [main] [shapes] [scale] [untuned] [--only TEXT] [--busy]
"""

from __future__ import annotations

import argparse
import statistics
import subprocess
import sys
from contextlib import ExitStack, closing
from dataclasses import dataclass

import joblib

import foldwise as fw
from benchmarks.speed.contenders import suits_mlxtend
from benchmarks.speed.processes import Runner
from benchmarks.speed.workloads import SETS, WORKLOADS, Network

HEADER = (
    "| Workload | foldwise, s | Best peer, s | Warm | Cold | Time / floor | Memory, MB |\n"
    "|---|--:|--:|--:|--:|--:|--:|"
)

# Each contender gets warm runs until it has had this long, within the bounds on their number.
SECONDS_EACH = 6.0
MOST_ROUNDS = 9

# A peer that takes long and is this far behind another in a cold start cannot be the best warm.
HOPELESS_SECONDS, HOPELESS_RATIO = 8.0, 1.3
# Allowed for a contender's process to import its frameworks and build the workload.
START_SECONDS = 5.0


@dataclass(frozen=True)
class Figures:
    cold: dict[str, float]
    warm: dict[str, float]
    megabytes: dict[str, float]

    @property
    def ratio(self) -> float:
        return self.warm[best_peer(self.warm)] / self.warm["foldwise"]

    def row(self, name: str) -> str:
        ours, peer = self.warm["foldwise"], best_peer(self.warm)
        cold = self.cold[best_peer(self.cold)] / self.cold["foldwise"]
        floor = (
            f"{ours / self.warm['bare'] * joblib.cpu_count():.2f}" if "bare" in self.warm else ""
        )
        memory = " vs ".join(f"{self.megabytes[who]:.0f}" for who in self.megabytes)
        return (
            f"| {name} | {ours:.2f} | {self.warm[peer]:.2f} ({peer}) | {self.ratio:.2f}x | "
            f"{cold:.2f}x | {floor} | {memory} |"
        )


def best_peer(seconds: dict[str, float]) -> str:
    return min(seconds.keys() - {"foldwise", "bare"}, key=seconds.__getitem__)


def patience(cold: dict[str, float]) -> float:
    return max(HOPELESS_SECONDS, HOPELESS_RATIO * cold[best_peer(cold)])


def measure(name: str, contenders: list[str]) -> Figures:
    workload = WORKLOADS[name]()
    assignments = [
        fw.Folds.stratified(y, *workload.shape).assignment for _, y in workload.data_sets
    ]
    # Networks trained together have no floor in separate fits.
    unsuited = {
        "mlxtend": not suits_mlxtend(workload),
        "bare": isinstance(workload.models[0], Network),
    }
    del workload
    with ExitStack() as stack:
        runners, cold = {}, {}
        for who in contenders:
            if not unsuited.get(who):
                runners[who] = stack.enter_context(closing(Runner(who, name, assignments)))
                is_rival = who != "bare" and len(cold) > 1
                cold[who] = runners[who].seconds(
                    patience(cold) + START_SECONDS if is_rival else None
                )
        limit = patience(cold)
        times: dict[str, list[float]] = {
            who: [] for who in runners if who in ("foldwise", "bare") or cold[who] <= limit
        }
        for _ in range(MOST_ROUNDS):
            for who, seconds in times.items():
                if sum(seconds) < SECONDS_EACH * (2 if len(seconds) < 2 else 1):
                    seconds.append(runners[who].seconds())
        warm = {who: statistics.median(seconds) for who, seconds in times.items()}
        megabytes = {who: runners[who].peak_megabytes() for who in ("foldwise", best_peer(warm))}
    return Figures(cold, warm, megabytes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=list(SETS), help=", ".join(SETS))
    parser.add_argument("--only", default="", help="run the workloads whose name holds this text")
    parser.add_argument("--busy", action="store_true", help="keep every core busy meanwhile")
    parser.add_argument("--peers", nargs="+", default=["parallel", "serial", "mlxtend", "bare"])
    options = parser.parse_args()
    with ExitStack() as stack:
        for _ in range(joblib.cpu_count() if options.busy else 0):
            stack.callback(subprocess.Popen([sys.executable, "-c", "while True: pass"]).kill)
        for title in options.sets:
            ratios = []
            for name in SETS[title]:
                if options.only in name:
                    figures = measure(name, ["foldwise", *options.peers])
                    print(
                        figures.row(name) if ratios else f"{HEADER}\n{figures.row(name)}",
                        flush=True,
                    )
                    ratios.append(figures.ratio)
            if len(ratios) > 1:
                print(f"\nGeometric mean, {title}: {statistics.geometric_mean(ratios):.2f}x\n")


if __name__ == "__main__":
    main()
