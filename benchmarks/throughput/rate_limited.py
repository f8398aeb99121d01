"""Each client, with its default retries, against a provider that has a rate limit and no limit headers."""

from harness import arguments, contenders, counts, header, measure, new_folder, provider, row

parser = arguments(__doc__)
parser.add_argument("--cases", type=int, default=400)
parser.add_argument("--rate", type=int, default=20, help="requests a second")
parser.add_argument("--latency", type=float, default=0.5)
parser.add_argument("--limits", nargs="+", choices=["bucket", "fixed", "sliding"], default=["bucket"])
parser.add_argument("--retry-after", action="store_true", help="refusals ask for a wait of a second")
options = parser.parse_args()

header("Limit", "Client", "Time", "Against ideal", "429s", "429s to answers", "Scores lost")
for limit in options.limits:
    settings = ["--rate", options.rate, "--latency", options.latency, "--limit", limit]
    with provider(*settings, *["--retry-after"] * options.retry_after) as url, new_folder() as folder:
        commands = contenders(folder, options.cases, url, options.peer)
        del commands["bare loop"]
        for name, command in commands.items():
            run, seen = measure(command), counts(url)
            ratio, share = run.seconds * options.rate / options.cases, seen["refused"] / max(seen["answered"], 1)
            lost = f"{1 - run.scored / options.cases:.0%}"
            row(limit, name, f"{run.seconds:.1f} s", f"{ratio:.2f}", seen["refused"], f"{share:.0%}", lost)
