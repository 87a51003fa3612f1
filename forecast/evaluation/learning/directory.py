"""Learn hyperparameters from directories of past elections, as docs/learning.md describes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from threadpoolctl import threadpool_limits

from forecast.config import Hyperparameters, load_hyperparameters
from forecast.errors import InputError
from forecast.evaluation.backtests.past_election import PastElection, find_elections
from forecast.evaluation.learning.hyperparameter_file import write_hyperparameters
from forecast.evaluation.learning.tables import (
    TABLE_FITTERS,
    HyperparameterLearner,
    compute_weight,
    count_elections,
)
from forecast.evaluation.learning.training_set import TrainingSet, load_training_set
from forecast.runtime import show_progress
from forecast.storage import Workspace


@dataclass(frozen=True)
class LearningSummary:
    tables: pd.DataFrame
    """One row for each table: table, elections, polling_days, and weight (of the fit, 0 to 1)."""
    values: pd.DataFrame
    """One row for each key: table, key, shipped and learned."""
    skipped: pd.DataFrame
    """What was not used: election, part and reason."""

    def describe(self) -> str:
        """Return plain text: the data of each table, the keys that changed, and what was skipped."""
        tables, values, sections = self.tables, self.values, []
        if len(fitted := tables[tables["elections"] > 0]):
            title = "Fitted. The shipped values have the rest of the weight."
            sections.append(f"{title}\n{fitted.round(2).to_string(index=False)}")
        if names := ", ".join(tables["table"][tables["elections"] == 0]):
            sections.append(f"Not fitted, so the shipped values are kept: {names}.")
        if len(changed := values[values["learned"] != values["shipped"]]):
            sections.append(f"Changed\n{changed.astype(str).to_string(index=False)}")
        if lines := [f"{name}, {part}: {why}" for name, part, why in self.skipped.to_numpy()]:
            sections.append("\n".join(["Skipped", *lines]))
        return "\n\n".join(sections)


def learn_hyperparameters(
    directories: str | Path | Sequence[str | Path],
    output: str | Path = "sizes.toml",
    *,
    leave_one_out: str | Path | None = None,
    force: bool = False,
    workspace: str | Path = "workspace",
) -> LearningSummary:
    """Fit the elections in `directories`, shrink toward the shipped values, and write `output`.

    With `leave_one_out`, it also writes NAME.toml there for each election, fitted without it.
    Existing files are replaced only with `force`. An election that fails is listed in `skipped`.
    """
    paths = [directories] if isinstance(directories, str | Path) else directories
    if not paths:
        raise InputError("give one or more directories of elections.")
    scratch_parent, shipped = Workspace(workspace).directory, load_hyperparameters()
    scratch_parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix="scratch-", dir=scratch_parent) as scratch, threadpool_limits(1):
        elections = _find_all_elections(map(Path, paths), Path(scratch))
        names = [election.name for election in elections]
        files = name_held_out_files(names, Path(leave_one_out)) if leave_one_out else {}
        _validate_output_files([Path(output), *files.values()], force)
        training = load_training_set(elections, Path(scratch))
        learner = HyperparameterLearner(training, shipped)
        if not any(learner.examples.values()):
            reasons = dict.fromkeys(f"{name}: {reason}" for name, _, reason in training.skipped)
            raise InputError("\n".join(["no election could be learned from.", *reasons]))
        learned = learner.fit_hyperparameters()
        summary = build_summary(training, learner, learned)
        write_hyperparameters(learned, Path(output))
        write_held_out_files(training, learner, files)
    return summary


def name_held_out_files(names: Iterable[str], directory: Path) -> dict[str, Path]:
    """Return the file that `forecast backtest --sizes` reads for each of `names`."""
    files = {name: directory / f"{name}.toml" for name in names}
    for name in files:
        if Path(name).is_absolute() or ".." in Path(name).parts:
            raise InputError(f"--leave-one-out: the file of {name!r} would be outside {directory}.")
    return files


def write_held_out_files(
    training: TrainingSet, learner: HyperparameterLearner, files: dict[str, Path]
) -> None:
    """Write each named election's file, fitted without any election on its polling day."""
    with show_progress("Leaving one out", len(files)) as advance:
        for name, file in files.items():
            if polling_days := training.polling_days.get(name):
                write_hyperparameters(learner.fit_hyperparameters(polling_days), file)
            advance(1)


def build_summary(
    training: TrainingSet, learner: HyperparameterLearner, learned: Hyperparameters
) -> LearningSummary:
    """Describe the fit of `learned` to all of `training`."""
    tables = []
    for fitter in TABLE_FITTERS:
        examples = [] if fitter.name in learner.failures else learner.examples[fitter.name]
        election_count = len({(each.name, each.polling_day) for each in examples})
        weight = compute_weight(examples)
        tables.append((fitter.name, election_count, count_elections(examples), weight))
    shipped = load_hyperparameters().model_dump(by_alias=True)
    values = [
        (table, key, shipped[table][key], value)
        for table, keys in learned.model_dump(by_alias=True).items()
        for key, value in keys.items()
    ]
    failures = [
        ("every election", f"[{table}]", reason) for table, reason in learner.failures.items()
    ]
    return LearningSummary(
        pd.DataFrame(tables, columns=["table", "elections", "polling_days", "weight"]),
        pd.DataFrame(values, columns=["table", "key", "shipped", "learned"]),
        pd.DataFrame(training.skipped + failures, columns=["election", "part", "reason"]),
    )


def _find_all_elections(directories: Iterable[Path], scratch: Path) -> list[PastElection]:
    """List the elections of each distinct directory."""
    distinct = {directory.resolve(): directory for directory in directories}.values()
    return [
        election
        for index, directory in enumerate(distinct)
        for election in find_elections(directory, scratch / str(index))
    ]


def _validate_output_files(files: list[Path], force: bool) -> None:
    """Raise `InputError`, before any fit, if one of `files` must not or cannot be written."""
    if files[0].resolve() in [file.resolve() for file in files[1:]]:
        raise InputError(f"--output: {files[0]} is also one of the leave-one-out files.")
    for file in files:
        if file.is_dir():
            raise InputError(f"{file}: it is a directory. Give --output the name of a file.")
        if not (parent := next(each for each in file.absolute().parents if each.exists())).is_dir():
            raise InputError(f"{file}: {parent} is not a directory.")
        if file.exists() and not force:
            raise InputError(f"{file}: it exists. Give --force to replace it, or another name.")
