"""How one job is measured, in either environment. A job's imports are not counted."""

import json
import resource
import sys
import time
from pathlib import Path


def timed(work):
    """The CPU seconds that a call took, and its result."""
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def peak_megabytes():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def serve(jobs):
    """Run `JOB FOLDER` from the command line. A job returns its seconds and a checksum."""
    name, folder = sys.argv[1:]
    seconds, checksum = {job.__name__: job for job in jobs}[name](Path(folder)) or (0, 0)
    print(json.dumps({"seconds": seconds, "checksum": checksum, "megabytes": peak_megabytes()}))
