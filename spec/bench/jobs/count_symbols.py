counts = {}


def process_event(sample):
    sym = sample.get("symbol", "[unknown]")
    counts[sym] = counts.get(sym, 0) + 1


def trace_end():
    print("\n".join(sorted(f"{sym} {count}" for sym, count in counts.items())))
