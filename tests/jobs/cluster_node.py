"""`python cluster_node.py [SCHEDULER [TASKS]]`: a Dask scheduler that prints its address, or a worker for one.

A worker dies once it has done TASKS tasks, before it reports the last.
"""

import asyncio
import itertools
import os
import sys

LOOPBACK = "127.0.0.1"


def only_loopback(event, arguments):
    if event in ("socket.connect", "socket.bind") and arguments[1][0] != LOOPBACK:
        raise RuntimeError(f"{event} {arguments[1]}")


def die_after(tasks):
    from plenovol.support import cluster

    run, done = cluster._run, itertools.count(1)

    def run_or_die(*given):
        result = run(*given)
        return os._exit(9) if next(done) == tasks else result

    cluster._run = run_or_die


async def serve():
    from distributed import Scheduler, Worker

    options = {"host": LOOPBACK, "port": 0, "dashboard": False, "dashboard_address": f"{LOOPBACK}:0"}
    node = Worker(sys.argv[1], nthreads=2, **options) if sys.argv[1:] else Scheduler(**options)
    async with node:
        print(node.address, flush=True)
        await node.finished()


if __name__ == "__main__":
    sys.addaudithook(only_loopback)
    if sys.argv[2:]:
        die_after(int(sys.argv[2]))
    asyncio.run(serve())
