"""`python -m benchmarks`: the speed of the whole pipeline, beside its baselines. It wants an idle machine."""

import subprocess
import sys

from benchmarks.baseline import MAIL

ON_REAL_MAIL = [["reading"], ["embedded"], ["worker", "--stream", "real"]]
ON_GENERATED_MAIL = [["worker", "--stream", "generated", "--only", "cost"], ["scale"]]

if not MAIL.is_dir():
    print(f"There is no real mail in {MAIL}, so only the benchmarks on generated mail are run.")
for name, *flags in ON_REAL_MAIL * MAIL.is_dir() + ON_GENERATED_MAIL:
    print(f"\n$ python -m benchmarks.{name}", *flags, flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *flags], check=True)
