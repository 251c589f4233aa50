"""`make fleet-up`: Temporal and Postgres on loopback, for trying the fleet."""

import contextlib
import signal

from tests.fleet.servers import Postgres, Temporal


def main():
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), Postgres() as postgres, Temporal() as temporal:
        print(f"export ARENA_JOURNAL_URL={postgres.url}")
        print(f"export ARENA_TEMPORAL_ADDRESS={temporal.address}")
        print("# Paste these where you run `arena worker` and `arena run --fleet`.")
        print("# Ctrl-C stops both servers and removes their data.", flush=True)
        signal.pause()


if __name__ == "__main__":
    main()
