"""fetchward beside the baseline. Each measure yields lines of the report."""

import os
import subprocess
import sys
from statistics import median

import psutil

import chart
from bench import HERE, cpu_seconds, family, median_ms, pss_mb, sampling, url
from fetchward_worker import Fetcher

ROUNDS = 3
SMALL = url("html/4000")


def _side_by_side(bench, delay, processes):
    urls = [url(f"page/{number}", number, delay) for number in range(max(bench.page_count, 1000))]
    with bench.pool() as [worker], bench.baseline(processes) as (other, fetch_all):
        sides = [(bench.fetch_all, worker, [], []), (fetch_all, other, [], [])]
        for run, *_ in sides:
            run(urls[:100])
        for _ in range(ROUNDS):  # They take turns, so that the machine's moods fall on both alike.
            for run, process, rates, sizes in sides:
                with sampling(lambda process=process: pss_mb(process), 3) as samples:
                    rates.append(run(urls))
                sizes += [*samples, pss_mb(process)]
    (our_rate, ours), (their_rate, theirs) = ((median(rates), sizes) for _, _, rates, sizes in sides)
    chart.record(f"Jobs a second, origins take {delay * 1000:.0f} ms", our_rate, their_rate)
    yield f"{our_rate:.0f} jobs/s against {their_rate:.1f} ({processes} processes): {our_rate / their_rate:.2f} times"
    yield f"{max(ours):.0f} MB against {max(theirs):.0f}: {max(ours) / max(theirs):.2f} of its memory"
    if delay:
        chart.record("Memory meanwhile, MB (less is better)", max(ours), max(theirs))


def throughput(bench):
    """Jobs a second on the pages, with no origin delay."""
    return _side_by_side(bench, 0, len(os.sched_getaffinity(0)))


def delayed(bench):
    """The same with 300 ms of origin delay."""
    return _side_by_side(bench, 0.3, 32)


def round_trip(bench):
    """One 4 KB page on an idle pool."""
    with bench.pool(), bench.baseline(2) as (_, fetch_all), Fetcher(bench.config()) as fetcher:
        actions = [lambda: bench.client.fetch(SMALL), lambda: fetch_all([SMALL]), lambda: fetcher.fetch(SMALL)]
        yield "pool {:.1f} ms, baseline {:.1f} ms, embedded {:.1f} ms".format(*median_ms(*actions, rounds=300))


def cold(bench):
    """One 100 KB page from a new process."""
    commands = [["fetchward", "get", "--config", bench.config()], [sys.executable, HERE / "baseline.py"]]
    page = url("html/100000")
    actions = [
        lambda words=words: subprocess.run([*words, page], check=True, capture_output=True) for words in commands
    ]
    ours, theirs = median_ms(*actions, rounds=15)
    yield f"{ours:.0f} ms against {theirs:.0f}: {ours / theirs:.2f} of its time"


def cpu(bench):
    """Where a job's CPU goes, on the pages."""
    urls = [url(f"page/{number}", number) for number in range(max(bench.page_count, 1000))]
    with bench.pool() as [worker]:
        bench.fetch_all(urls[:100])

        def read():
            others = {"worker": worker, "Redis": bench.server, "client": psutil.Process(), "origins": bench.origins}
            return {"parsers": cpu_seconds(*family(worker)[1:])} | {name: cpu_seconds(p) for name, p in others.items()}

        before = read()
        bench.fetch_all(urls)
        yield ", ".join(f"{name} {(spent - before[name]) * 1000 / len(urls):.2f} ms" for name, spent in read().items())
