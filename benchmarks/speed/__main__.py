"""Every speed figure of docs/performance.md, in one run: `python benchmarks/speed`.

It takes about ten minutes, and needs two idle cores and the `dev` extra.
"""

import argparse
import os

# Before NumPy, torch and JAX load, which is when they read these.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
os.environ.update(XLA_FLAGS="--xla_cpu_multi_thread_eigen=false")

import compiled_jax
import outside
import ppo
import training
import vector
import whole_studies
import worlds

PARTS = {
    "training": training,
    "ppo": ppo,
    "jax": compiled_jax,
    "worlds": worlds,
    "vector": vector,
    "outside": outside,
    "studies": whole_studies,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--only", choices=PARTS)
parser.add_argument("--rounds", type=int, default=7)
options = parser.parse_args()

print("| Measure | Result | Detail |\n|---|---|---|")
for name in [options.only] if options.only else PARTS:
    for row in PARTS[name].rows(options.rounds):
        print(f"| {row.measure} | {row.result} | {row.detail} |", flush=True)
