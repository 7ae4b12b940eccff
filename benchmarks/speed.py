"""Every timing, beside its peers, in one run: `python -m benchmarks.speed`. Keep the machine quiet."""

import subprocess
import sys

PARTS = ("scoring", "candidates", "jobs", "reviewing", "endurance", "keypress")

if __name__ == "__main__":
    for part in PARTS:
        print(f"\n## {part}\n", flush=True)
        subprocess.run([sys.executable, "-m", f"benchmarks.{part}"], check=True)
