"""The measures by name. `benchmarks/run` starts this inside its sealed network."""

import argparse
import os
import tempfile
from pathlib import Path

import chart
from bench import Bench
from headline import cold, cpu, delayed, round_trip, throughput
from limits import batch, in_flight, redis_cost, scale, window
from serve import serve_cost, serve_load
from soak import beside_a_batch, soak
from wide import commands, revalidate, wide

ALL = [
    throughput,
    delayed,
    round_trip,
    cold,
    cpu,
    in_flight,
    window,
    scale,
    redis_cost,
    wide,
    commands,
    revalidate,
    batch,
    beside_a_batch,
    soak,
    serve_cost,
    serve_load,
]
MEASURES = {measure.__name__: measure for measure in ALL}


def main():
    listing = "\n".join(f"  {name:<16}{measure.__doc__}" for name, measure in MEASURES.items())
    parser = argparse.ArgumentParser("benchmarks/run", epilog=listing, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help="default: all")
    parser.add_argument("--pages", type=Path, metavar="FOLDER", help="saved pages; default: generated ones")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw `throughput` and `delayed` as SVG")
    options = parser.parse_args()
    if unknown := set(options.measures) - set(MEASURES):
        parser.error(f"no such measure: {', '.join(unknown)}")
    for name in [name for name in os.environ if name.startswith("FETCHWARD_") or name.lower().endswith("_proxy")]:
        del os.environ[name]

    with tempfile.TemporaryDirectory() as folder, Bench(Path(folder), options.pages) as bench:
        for name in options.measures or MEASURES:
            print(f"{name}: {MEASURES[name].__doc__}", flush=True)
            for line in MEASURES[name](bench):
                print(f"    {line}", flush=True)
    if options.chart:
        chart.draw(options.chart)


if __name__ == "__main__":
    main()
