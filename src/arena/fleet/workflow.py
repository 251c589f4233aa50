"""Defines all that Temporal knows: where an order stands in a journal, and when to retry it."""

from dataclasses import dataclass
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

ACTIVITY = "arena-work"
# A run that takes this many workers down with it stops, and can be resumed.
MOST_ATTEMPTS = 20


@dataclass(frozen=True)
class Order:
    """Points at the signed event `seq` of `chain`, which says what is to be done."""

    journal: str
    chain: str
    seq: int
    # Tells apart the workers of one scan.
    slot: int = 0
    heartbeat_timeout: float = 30.0
    seconds: float = 86_400.0

    @property
    def id(self) -> str:
        return f"arena/{self.journal}/{self.chain}/{self.seq}/{self.slot}"


@workflow.defn(name="arena-order", sandboxed=False)
class Dispatch:
    @workflow.run
    async def run(self, order: Order) -> None:
        await workflow.execute_activity(
            ACTIVITY,
            order,
            heartbeat_timeout=timedelta(seconds=order.heartbeat_timeout),
            start_to_close_timeout=timedelta(seconds=order.seconds),
            # The order stays open until its worker has stopped the sandbox.
            cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
            retry_policy=RetryPolicy(
                maximum_interval=timedelta(minutes=1), maximum_attempts=MOST_ATTEMPTS
            ),
        )
