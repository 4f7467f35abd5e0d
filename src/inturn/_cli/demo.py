"""`inturn demo`."""

import asyncio
import logging
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Group
from rich.text import Text

from inturn._cli import demo_bank
from inturn._cli.demo_bank import FAILING, OPENING, TRANSFERS, Bank, Run
from inturn._cli.options import Json
from inturn._cli.output import console, print_json, say, text
from inturn._cli.serve import DEFAULT_HTTP
from inturn._core.errors import ConfigurationError

_COLUMNS = 64
_SPAN_S = 3.6  # The picture holds this many seconds before it has to shrink.
_FRAME_S = 0.05
_BLOCKED = 12  # This job waits for the failing one.
_COLOURS = ("black on cyan", "black on green", "white on blue", "white on magenta")


def demo(
    dashboard: Annotated[
        bool, typer.Option("--dashboard", help="Serve the dashboard of a busy queue, until Ctrl-C.")
    ] = False,
    http: Annotated[
        str | None,
        typer.Option(
            metavar="HOST:PORT", help=f"The dashboard's address. Default: {DEFAULT_HTTP}."
        ),
    ] = None,
    json: Json = False,
) -> None:
    """Watch transfers run side by side and in turn, on SQLite, with nothing to set up."""
    if dashboard and json:
        raise ConfigurationError("--dashboard prints no result, so it cannot go with --json.")
    if dashboard:
        from inturn._cli import demo_dashboard

        demo_dashboard.run(http or DEFAULT_HTTP)
    elif http is not None:
        raise ConfigurationError("--http is the dashboard's address. Add --dashboard.")
    else:
        _run_bank(json)


def _run_bank(json: bool) -> None:
    from rich.live import Live

    with ExitStack() as stack:
        log = logging.getLogger("inturn")
        stack.callback(log.setLevel, log.level)
        log.setLevel(logging.CRITICAL)  # The one failure is planned, so it is not logged.
        bank = Bank(Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="inturn-demo-"))))
        stack.enter_context(closing(bank.app))
        if json:
            explanation = asyncio.run(_work(bank, lambda: None))
        else:
            say(f"{len(TRANSFERS)} transfers between {len(OPENING)} accounts.", "bold")
            say("Each job locks its two accounts. Time runs to the right; ! is a failure.")
            say("")
            with Live(console=console(), auto_refresh=False) as live:
                explanation = asyncio.run(
                    _work(bank, lambda: live.update(_picture(bank), refresh=True))
                )
        balances = bank.balances()

    in_turn, balanced = demo_bank.ran_in_turn(bank.runs), balances == demo_bank.expected_balances()
    at_once, failures = demo_bank.most_at_once(bank.runs), sum(run.failed for run in bank.runs)
    if json:
        checks = {"in_turn": in_turn, "balanced": balanced, "balances": balances}
        print_json({"jobs": len(TRANSFERS), "retries": failures, "most_at_once": at_once, **checks})
    else:
        if not console().is_terminal:
            say("")
        if explanation:
            say("")
            say(f"While job {FAILING} backed off, `inturn why {_BLOCKED}` said:", "bold")
            console().print(text(explanation))
        say("")
        _verdict(in_turn, "On each account, jobs ran one at a time and in order.")
        _verdict(balanced, "The balances are those of doing the transfers one by one.")
        say(f"Up to {at_once} jobs ran side by side. Job {FAILING} failed, and kept its place.")
    if not (in_turn and balanced):
        raise typer.Exit(1)


async def _work(bank: Bank, draw: Callable[[], object]) -> str | None:
    """Run all transfers. Returns what `why` said during the back-off."""
    jobs = [await bank.transfer.aenqueue(*transfer) for transfer in TRANSFERS]
    explanation = None
    async with bank.app.worker(concurrency=len(OPENING)):
        done = asyncio.gather(*(job.aresult(timeout=60) for job in jobs))
        while not done.done():
            await asyncio.wait([done], timeout=_FRAME_S)
            draw()
            if any(run.failed for run in bank.runs) and not explanation:
                why = await bank.app.awhy(_BLOCKED)
                explanation = why.text if why.reason == "backing_off" else None
        await done
    return explanation


def _picture(bank: Bank) -> Group:
    runs, now, balances = list(bank.runs), time.monotonic(), bank.balances()
    start = min((run.start for run in runs), default=now)
    end = max((run.end or now for run in runs), default=now)
    per_s = _COLUMNS / max(_SPAN_S, end - start)
    rows = []
    for name in OPENING:
        lane = Text()
        for run in (run for run in runs if name in run.accounts):
            first, last = (round((at - start) * per_s) for at in (run.start, run.end or now))
            lane.append("·" * (first - len(lane)), "dim")
            lane.append(_bar(run, last - len(lane)))
        lane.append("·" * (_COLUMNS - len(lane)), "dim")
        rows.append(Text.assemble((f"{name:<4}", "bold"), lane, f" {balances[name] / 100:6.2f}"))
    return Group(*rows)


def _bar(run: Run, width: int) -> Text:
    label = f"{run.job_id}{'!' if run.failed else ''}"
    style = "bold white on red" if run.failed else _COLOURS[run.job_id % len(_COLOURS)]
    return Text(f"[{label:^{max(1, width - 2)}}{']' if run.end else ' '}", style)


def _verdict(holds: bool, claim: str) -> None:
    say(f"ok: {claim}" if holds else f"FAILED: {claim}", "green" if holds else "bold red")
