"""Commands that put images before models."""

from pathlib import Path
from typing import Annotated

import typer

import streetpanel
from streetpanel.cli import options
from streetpanel.cli.output import show
from streetpanel.errors import StreetpanelError
from streetpanel.progress import say


def demo(
    out: Annotated[Path, typer.Option(help="The folder to write.")] = Path("streetpanel-demo"),
) -> None:
    """Run the SPECS survey and write its report. No key is needed."""
    streetpanel.demo(out)


def init(
    folder: Annotated[Path, typer.Argument(help="The study's folder.")],
    prompts: Annotated[bool, typer.Option("--prompts", help="Add prompt files to edit.")] = False,
) -> None:
    """Write a commented study.toml."""
    streetpanel.init(folder, prompts=prompts)


def run(
    source: options.Source,
    out: Annotated[Path | None, typer.Option(help="The run's folder.")] = None,
    model: options.Model = None,
    ask: Annotated[
        str | None, typer.Option(help="single (the default): one image at a time. pair: role-play.")
    ] = None,
    n: options.Size = None,
    seed: options.Seed = None,
    question: options.Questions = None,
    pairs: Annotated[int | None, typer.Option(help="Pairs a question. The default is 5.")] = None,
    pairing: Annotated[str | None, typer.Option(help="random (the default) or balanced.")] = None,
    ties: Annotated[bool | None, typer.Option(help='Offer "the same", as by default.')] = None,
    persona: Annotated[
        str | None, typer.Option(help="full (the default), demographics, personality or none.")
    ] = None,
    read_as: options.ReadAs = None,
    both_orders: Annotated[
        bool | None, typer.Option("--both-orders/--one-order", help="For --ask pair.")
    ] = None,
    where: options.Where = None,
    quota: options.Quota = None,
    personas: Annotated[Path | None, typer.Option(help="A file of the very people to use.")] = None,
    prompts: options.PromptFolder = None,
    calibration: options.CalibrationFile = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print what the model would get, and stop.")
    ] = False,
) -> None:
    """Let a synthetic panel vote. The same command resumes.

    Options override the study file.
    """
    settings = {
        "model": model,
        "ask": ask,
        "seed": seed,
        "questions": question or None,
        "pairs_per_question": pairs,
        "pairing": pairing,
        "ties": ties,
        "persona": persona,
        "read_as": read_as,
        "both_orders": both_orders,
        "population": options.selection(where, quota)
        | ({"personas": personas} if personas else {}),
        "prompts": prompts,
        "calibration": calibration,
    }
    if dry_run:
        messages = streetpanel.dry_run(source, n=n, **settings)
        for (name, receiver), group in messages.groupby(["question", "model"], sort=False):
            print(f"=== {name}: to {receiver}")
            for sent in group.itertuples():
                print(sent.message)
                if sent.options:
                    print(
                        f"--> {sent.reply_start} {{{' | '.join(sent.options)}}}".replace(
                            "  ", " ", 1
                        )
                    )
    elif out is None:
        raise StreetpanelError("Say where the run goes, such as --out results.")
    else:
        streetpanel.run(source, out, n=n, **settings)


def rate(
    source: options.Source,
    out: options.TableOut = None,
    model: options.Model = None,
    question: options.Questions = None,
    read_as: options.ReadAs = None,
    where: options.Where = None,
    quota: options.Quota = None,
    prompts: options.PromptFolder = None,
    calibration: options.CalibrationFile = None,
) -> None:
    """Give each image the panel's expected score, without drawing votes."""
    table = streetpanel.rate(
        source,
        out,
        model=model,
        questions=question or None,
        read_as=read_as,
        population=options.selection(where, quota),
        prompts=prompts,
        calibration=calibration,
    )
    show(table, out)


def calibrate(
    source: options.Source,
    out: Annotated[Path, typer.Option(help="The calibration file to write (JSON).")],
    against: Annotated[str, typer.Option(help="A SPECS folder, or specs.")] = "specs",
    model: options.Model = None,
    prompts: options.PromptFolder = None,
) -> None:
    """Fit ties and decidedness to people's votes, for --calibration."""
    show(streetpanel.calibrate(source, against=against, out=out, model=model, prompts=prompts))
    say(f"Wrote {out}")
