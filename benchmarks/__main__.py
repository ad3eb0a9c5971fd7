"""Run the named benchmarks, or all of them, each in a process of its own, and print a Markdown table."""

import importlib
import subprocess
import sys
from pathlib import Path

names = sys.argv[1:] or [
    path.stem for path in sorted(Path(__file__).parent.glob("[a-z]*.py")) if "\ndef measure(" in path.read_text()
]
if len(names) == 1:
    for row in importlib.import_module(f"benchmarks.{names[0]}").measure():
        print(row, flush=True)
else:
    print("| Measure | Median (spread) | Note |\n|---|---|---|", flush=True)
    sys.exit(max(subprocess.call([sys.executable, "-m", "benchmarks", name]) != 0 for name in names))
