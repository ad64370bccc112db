"""The rows of the benchmark's table. A row compares medians, given in seconds."""

from statistics import median
from typing import NamedTuple


class Row(NamedTuple):
    what: str
    icuda: str = ""
    peer: str = ""
    ratio: str = ""
    target: str = ""
    verdict: str = ""


def faster(what, ours, peer, theirs, times=None):
    """icuda should be at least so many times faster than the peer. None sets no target."""
    ratio = median(theirs) / median(ours)
    row = _row(what, ours, peer, theirs, f"{ratio:.1f}x faster", f"{times}x", ratio >= (times or 0))
    return row if times else row._replace(target="", verdict="")


def at_most(what, ours, peer, theirs, times=None):
    """icuda should take at most so many times as long as the peer. None sets no target."""
    ratio = median(ours) / median(theirs)
    row = _row(
        what, ours, peer, theirs, f"{ratio:.2f}x as long", f"{times}x", ratio <= (times or 0)
    )
    return row if times else row._replace(target="", verdict="")


def adds_at_most(what, ours, peer, theirs, limit_s):
    """icuda should take at most so many seconds longer than the peer."""
    added = median(ours) - median(theirs)
    target = f"+{_duration(limit_s)}"
    return _row(what, ours, peer, theirs, f"{added * 1e3:+.1f} ms", target, added <= limit_s)


def smaller(what, ours, peer, theirs, times=None):
    """icuda's bytes should be at least so many times fewer than the peer's."""
    ours, theirs = median(ours) / 2**20, median(theirs) / 2**20
    ratio = f"{theirs / ours:.1f}x smaller" if ours <= theirs else f"{ours / theirs:.1f}x as large"
    row = Row(what, f"{ours:.1f} MiB", f"{theirs:.1f} MiB ({peer})", ratio)
    if not times:
        return row
    return row._replace(target=f"{times}x", verdict=_verdict(theirs / ours >= times))


def within(what, count, limit):
    """A count that has no peer."""
    return Row(what, f"{count:,}", target=f"at most {limit:,}", verdict=_verdict(count <= limit))


def under(what, ours, limit_s):
    """A time that has no peer."""
    met = _verdict(median(ours) <= limit_s)
    return Row(what, _duration(median(ours)), target=_duration(limit_s), verdict=met)


def agrees(what, ours, peer, theirs, within):
    """icuda's reading should differ from the peer's by this fraction at most."""
    error = median(ours) / median(theirs) - 1
    target = f"within {within:.0%}"
    return _row(what, ours, peer, theirs, f"{error:+.1%}", target, abs(error) <= within)


def near(what, ours, peer, theirs, within_us):
    """icuda's reading should differ from the peer's by so many microseconds at most."""
    error = (median(ours) - median(theirs)) * 1e6
    target = f"within {within_us} us"
    return _row(what, ours, peer, theirs, f"{error:+.1f} us", target, abs(error) <= within_us)


def render(rows):
    rows = [Row(*Row._fields), *rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, Row(*("-" * width for width in widths)))
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _row(what, ours, peer, theirs, ratio, target, met):
    peer = f"{_duration(median(theirs))} ({peer})"
    return Row(what, _duration(median(ours)), peer, ratio, target, _verdict(met))


def _verdict(met):
    return "met" if met else "MISSED"


def _duration(seconds):
    return (
        f"{seconds * 1e3:.{2 if seconds < 0.01 else 1}f} ms"
        if seconds >= 1e-3
        else f"{seconds * 1e6:.1f} us"
    )
