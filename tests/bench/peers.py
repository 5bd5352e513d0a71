"""Runs one peer in a workload's folder: peers.py TASK PEER WORKERS.

A peer is the function TASK of the module peer_PEER, or of peer_PEER_GROUP for a task named
GROUP.TASK. Each imports its libraries only as it needs them, because start-up is timed too.
"""

import importlib
import sys

if __name__ == "__main__":
    task, peer, *numbers = sys.argv[1:]
    *group, task = task.split(".")
    getattr(importlib.import_module("_".join(["peer", peer, *group])), task)(*map(int, numbers))
