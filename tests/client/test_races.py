"""Random scripts of accesses and barriers, whose races a plain model finds by trying every pair."""

import itertools
import random
from typing import NamedTuple

import numpy
import pytest

BLOCKS, THREADS, STEPS, ELEMENTS, LAUNCHES = 3, 96, 6, 8, 40
IDLE, READ, WRITE, ADD = range(4)
NOTHING, HALF_WARP, WARP, BLOCK = range(4)
GROUP_THREADS = {HALF_WARP: 16, WARP: 32, BLOCK: THREADS}

KERNEL = f"""
__global__ void play(const int *script, const int *pauses, int *common, int *seen) {{
    __shared__ int own[{ELEMENTS}];
    int thread = blockIdx.x * {THREADS} + threadIdx.x, sum = 0;
    if (threadIdx.x < {ELEMENTS}) own[threadIdx.x] = 0;
    __syncthreads();
#pragma unroll 1
    for (int step = 0; step < {STEPS}; step++) {{
        int order = script[step * {BLOCKS * THREADS} + thread], deed = order % 4, at = order / 4;
        int *element = at < {ELEMENTS} ? &own[at] : &common[at - {ELEMENTS}];
        if (deed == {READ}) sum += *element;
        if (deed == {WRITE}) *element = 1000 * (step + 1) + thread;
        if (deed == {ADD}) atomicAdd(element, 1 << 20);
        if (pauses[step] == {HALF_WARP}) __syncwarp(0xffffu << (threadIdx.x & 16));
        if (pauses[step] == {WARP}) __syncwarp();
        if (pauses[step] == {BLOCK}) __syncthreads();
    }}
    seen[thread] = sum;
}}
%array int common[{ELEMENTS}]
%array int seen[{BLOCKS * THREADS}]
"""
LAUNCH = f"""%%check
%array int script[{STEPS * BLOCKS * THREADS}] = load("script.npy")
%array int pauses[{STEPS}] = load("pauses.npy")
play<<<{BLOCKS}, {THREADS}>>>(script, pauses, common, seen);
"""


class Access(NamedTuple):
    step: int
    thread: int
    deed: int
    at: int


def is_race(a, b, pauses):
    """`a` comes at no later step than `b`."""
    in_one_block = a.thread // THREADS == b.thread // THREADS
    if a.at != b.at or a.thread == b.thread or (a.at < ELEMENTS and not in_one_block):
        return False
    if a.deed == b.deed != WRITE:
        return False
    groups = [GROUP_THREADS[pause] for pause in pauses[a.step : b.step] if pause != NOTHING]
    return not any(a.thread // size == b.thread // size for size in groups)


def has_race(accesses, pauses):
    return any(is_race(a, b, pauses) for a, b in itertools.combinations(sorted(accesses), 2))


def make_script(rng):
    """As many accesses as fit with no race, and half of the time one more that has one."""
    pauses, accesses, spoilers = rng.choices(range(4), k=STEPS), {}, []
    for _ in range(150):
        at = rng.randrange(2 * ELEMENTS)
        near = rng.choice([16, 32, THREADS, BLOCKS * THREADS])
        thread = (at * 32 + rng.randrange(near)) % (BLOCKS * THREADS)
        access = Access(rng.randrange(STEPS), thread, rng.choice([READ, READ, WRITE, ADD]), at)
        if any(has_race([access, other], pauses) for other in accesses.values()):
            spoilers.append(access)
        else:
            accesses[access[:2]] = access
    if rng.random() < 0.5:
        spoiler = rng.choice(spoilers)
        accesses[spoiler[:2]] = spoiler
    return list(accesses.values()), pauses


@pytest.mark.parametrize("seed", range(3))
def test_the_full_check_finds_a_race_just_when_the_model_does(kernel, seed):
    rng, verdicts = random.Random(seed), set()
    kernel.ok(KERNEL)
    for _ in range(LAUNCHES):
        accesses, pauses = make_script(rng)
        script = numpy.full((STEPS, BLOCKS * THREADS), IDLE, numpy.int32)
        for access in accesses:
            script[access.step, access.thread] = 4 * access.at + access.deed
        numpy.save(kernel.cwd / "script.npy", script.ravel())
        numpy.save(kernel.cwd / "pauses.npy", numpy.array(pauses, numpy.int32))
        result = kernel.run(LAUNCH)
        wanted = "DataRace" if has_race(accesses, pauses) else ""
        assert result.ename == wanted, (sorted(accesses), pauses, result.text)
        verdicts.add(wanted)
    assert verdicts == {"DataRace", ""}
