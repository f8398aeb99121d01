"""Times steelyard beside a bare aiohttp loop and pydantic-evals, each as a whole process. For Linux and macOS.

python benchmarks/throughput/run.py --peer PYTHON_WITH_PYDANTIC_EVALS
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from task import CONCURRENCY, MODEL, write_cases

HERE = Path(__file__).parent.absolute()
STEELYARD = [sys.executable, "-m", "steelyard"]


def measure(command):
    """Seconds, peak megabytes and standard output, in a folder with no store."""
    environment = {name: value for name, value in os.environ.items() if name != "STEELYARD_DB"}
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
    if status:
        sys.exit(f"{command} failed")
    return seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), output


def compare(size, url, peer, rounds):
    with tempfile.TemporaryDirectory() as folder:
        cases, eval_file = Path(folder, "cases.jsonl"), Path(folder, "eval.yaml")
        write_cases(cases, size)
        judge = {"model": f"openai/{MODEL}", "base_url": url}
        eval_file.write_text(
            json.dumps({"suite": cases.name, "rubric": "agent", "judge": judge, "concurrency": CONCURRENCY})
        )
        contenders = {
            "bare loop": [sys.executable, HERE / "bare_loop.py", cases, url],
            "steelyard": [*STEELYARD, "run", eval_file, "--json"],
            **({"pydantic-evals": [peer, HERE / "peer.py", cases, url]} if peer else {}),
        }
        measured = [{name: measure(command) for name, command in contenders.items()} for _ in range(rounds)]
    median = {name: sorted(each[name] for each in measured)[rounds // 2] for name in contenders}
    for name, (seconds, megabytes, output) in median.items():
        scored = json.loads(output)["runs"][0]["scored"] if name == "steelyard" else int(output)
        ratio = seconds / median["steelyard"][0]
        print(f"| {size:,} | {name} | {scored:,} | {seconds:.2f} s | {ratio:.2f} | {megabytes:.0f} MB |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--peer", type=os.path.abspath, help="a Python with pydantic-evals and pydantic-ai-slim[openai]"
    )
    parser.add_argument("--sizes", type=int, nargs="+", default=[500, 5000])
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print(f"--help: {sorted(measure([*STEELYARD, '--help'])[0] for _ in range(5))[2]:.2f} s\n")
    print("| Cases | Client | Scored | Time | Against steelyard | Memory |\n| --: | --- | --: | --: | --: | --: |")
    with subprocess.Popen([sys.executable, HERE / "provider.py"], stdout=subprocess.PIPE) as provider:
        try:
            url = f"http://127.0.0.1:{int(provider.stdout.readline())}/v1"
            for size in options.sizes:
                compare(size, url, options.peer, options.rounds)
        finally:
            provider.terminate()


main()
