"""Compare random programs with Paddle, and print the shortest failing part of each that differs.

    python test/fuzz.py FIRST_SEED COUNT

Each seed runs in a forked child, since either side may crash.
"""

import argparse
import os
import signal
import sys
import traceback
import warnings
from collections import Counter
from enum import IntEnum

os.environ |= {"GLOG_minloglevel": "3", "OMP_NUM_THREADS": "1"}
warnings.simplefilter("ignore")

import paddle_mlir.compiler  # noqa: E402 - Imported once, before the forks.
from fuzzing.cases import Case, NoOracleError  # noqa: E402

SECONDS_PER_SEED = 300


class Outcome(IntEnum):
    MATCHES = 0
    DIFFERS = 1
    NO_ORACLE = 2
    CRASHES = 3


def problems(case):
    try:
        return case.differences()
    except paddle_mlir.Error as error:
        return [f"refused: {error}"]


def shortest_failure(case):
    """A fault that needs several outputs, as one of fusion may, leaves the program whole."""
    for name in case.statements:
        part = case.ending_at(name)
        if found := problems(part):
            return part, found
    return case, problems(case)


def check(seed):
    case = Case.of(seed)
    try:
        if not problems(case):
            return Outcome.MATCHES
        part, found = shortest_failure(case)
    except NoOracleError as error:
        print(f"# seed {seed} is left out, as Paddle fails: {str(error).strip()[-200:]!r}\n")
        return Outcome.NO_ORACLE
    print(f"# seed {seed}", part, *found, "", sep="\n")
    return Outcome.DIFFERS


def check_in_a_child(seed):
    if not (child := os.fork()):
        signal.alarm(SECONDS_PER_SEED)
        outcome = Outcome.CRASHES
        try:
            outcome = check(seed)
        except Exception:
            traceback.print_exc()
        finally:
            sys.stdout.flush()
            os._exit(outcome)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status in (Outcome.MATCHES, Outcome.DIFFERS, Outcome.NO_ORACLE):
        return Outcome(status)
    print(f"# seed {seed} crashes or hangs, here or in Paddle: status {status}\n", flush=True)
    return Outcome.CRASHES


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int)
    parser.add_argument("count", type=int)
    args = parser.parse_args()
    counts = Counter(map(check_in_a_child, range(args.first, args.first + args.count)))
    print(", ".join(f"{each.name.lower()}: {counts[each]}" for each in Outcome), flush=True)
    os._exit(bool(counts[Outcome.DIFFERS] or counts[Outcome.CRASHES]))  # Paddle may hang at exit.


if __name__ == "__main__":
    main()
