"""`python cluster_node.py [SCHEDULER]`: a Dask scheduler that prints its address, or a worker for one."""

import asyncio
import sys

LOOPBACK = "127.0.0.1"


def only_loopback(event, arguments):
    if event in ("socket.connect", "socket.bind") and arguments[1][0] != LOOPBACK:
        raise RuntimeError(f"{event} {arguments[1]}")


async def serve():
    from distributed import Scheduler, Worker

    options = {"host": LOOPBACK, "port": 0, "dashboard": False, "dashboard_address": f"{LOOPBACK}:0"}
    node = Worker(sys.argv[1], nthreads=2, **options) if sys.argv[1:] else Scheduler(**options)
    async with node:
        print(node.address, flush=True)
        await node.finished()


if __name__ == "__main__":
    sys.addaudithook(only_loopback)
    asyncio.run(serve())
