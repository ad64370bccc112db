"""Times contenders in interleaved rounds, so that a change in the machine's load hits them all."""

import itertools
import random
import time

# A person's pause before running a cell, and one that is long enough for a context to be made.
PAUSE_S, LONG_PAUSE_S = 0.1, 1

# Not seeded: the driver keeps a compile cache of its own from run to run. Three times any of these
# is still exact as a float.
_numbers = itertools.count(random.randrange(10**6, 4 * 10**6))


def new_number():
    """For a source text that no cache has seen."""
    return next(_numbers)


def after_pause(contender, pause_s=PAUSE_S):
    time.sleep(pause_s)
    return contender()


def race(contenders, rounds, pause_s=PAUSE_S, slow=None, slow_rounds=2):
    """Each contender is a function that returns its seconds. Returns their lists, by name.

    All have the same pause, and a first round that warms them and is not counted. Those in `slow`
    take seconds each, so they come warmed, and join only some rounds, spread evenly.
    """
    slow = slow or {}
    joined = {(2 * at + 1) * rounds // (2 * slow_rounds) for at in range(slow_rounds)}
    seconds = {name: [] for name in contenders | slow}
    for contender in contenders.values():
        after_pause(contender, pause_s)
    order = list(contenders)
    for at in range(rounds):
        for name in [*order, *(slow if at in joined else ())]:
            seconds[name].append(after_pause((contenders | slow)[name], pause_s))
        order.append(order.pop(0))  # Each takes its turn at following the others.
    return seconds
