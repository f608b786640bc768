"""Which of a user's rows depend on each other, and what that means for the splits, in sentences.

Equal rows count as separate examples where new rows would repeat them too, as in a table of a few
categories. If each class has a period to itself, the order of time is ignored, since the later rows
would all be of one class.
"""

from dataclasses import dataclass, field

import numpy as np

from benchmark.data.dataset import has_label
from benchmark.data.dependence import Dependence, copies_note, merged, repeats_note
from benchmark.data.own.leaks import is_sorted_by_class
from benchmark.data.splits import TEST_SHARE, hold_out
from benchmark.errors import InputError


@dataclass(frozen=True)
class SplitColumn:
    """The column of subjects or of times, with a number for each row, or NaN."""

    name: str
    values: np.ndarray
    flagged: bool


@dataclass(frozen=True)
class Decision:
    dependence: Dependence = field(default_factory=Dependence)
    notes: tuple[str, ...] = ()


def decide(
    y: np.ndarray, equal: np.ndarray | None, subject: SplitColumn | None, time: SplitColumn | None
) -> Decision:
    """What the splits of `y` respect. What none can is refused only if a flag asked for it."""
    groups, times, notes = None, None, []
    if subject:
        if _can_split(y, Dependence(subjects := _subjects(subject))):
            groups = merged(subjects)
            notes.append(
                f"the rows of each {subject.name!r} stay on one side of every split that is drawn; "
                f"there are {int(np.nanmax(subject.values, initial=-1)) + 1:,}."
            )
        else:
            fault = f"no class has labels of enough values of {subject.name!r} to hold one out"
            notes.append(_given_up(subject, fault, "--group-column", "new subjects"))

    if equal is not None and (copies := copies_note(equal)):
        both = merged(groups, equal)
        if groups is not None and _largest(y, both) > max(0.5, _largest(y, groups)):
            notes.append("many subjects have equal inputs, which are taken for separate examples.")
        elif _can_split(y, Dependence(both)):
            groups, notes = both, notes + copies
        else:
            notes.append("too few inputs differ to hold any out, so equal ones lie on both sides.")

    if time:
        values, of_unlabelled = _times(time, y)
        if not time.flagged and is_sorted_by_class(y[np.argsort(time.values, kind="stable")]):
            notes.append(
                f"each class has a period of {time.name!r} to itself, so the rows are split in "
                "any order, and the scores say nothing of later rows."
            )
        elif _can_split(y, Dependence(groups, values)):
            times = values
            notes.append(f"rows are scored forward in time, by {time.name!r}{of_unlabelled}.")
        else:
            fault = f"the labels have too few values of {time.name!r} to score later rows"
            notes.append(_given_up(time, fault, "--time-column", "later rows"))
    return Decision(Dependence(groups, times), tuple(notes))


def _can_split(y: np.ndarray, dependence: Dependence) -> bool:
    """Labels that are too few for any test set may yet do for folds."""
    share = TEST_SHARE if len(hold_out(y, TEST_SHARE)[1]) else 0.5
    return bool(len(hold_out(y, share, dependence)[1]) or not len(hold_out(y, share)[1]))


def _largest(y: np.ndarray, groups: np.ndarray | None) -> float:
    """The share of the labels that the largest group has."""
    known = has_label(y)
    return (
        0.0 if groups is None or not known.any() else np.bincount(groups[known]).max() / known.sum()
    )


def _given_up(column: SplitColumn, fault: str, flag: str, what: str) -> str:
    if column.flagged:
        raise InputError(f"{fault}. Label more of them, or give {flag} none.")
    return f"{fault}, so the scores say nothing of {what}."


def _subjects(subject: SplitColumn) -> np.ndarray:
    """A row that names no subject stands alone."""
    size = len(subject.values)
    return np.where(np.isnan(subject.values), size + np.arange(size), subject.values).astype(int)


def _times(time: SplitColumn, y: np.ndarray) -> tuple[np.ndarray, str]:
    """The times, and a remark. Unlabelled rows that mostly follow the last label always train."""
    later = ~has_label(y) & (time.values > np.nanmax(time.values[has_label(y)], initial=-np.inf))
    if 2 * later.sum() <= (~has_label(y)).sum():
        return time.values, ""
    said = f"; the {later.sum():,} unlabelled rows after the last label always train"
    return np.where(later, np.nan, time.values), said


def overlap_notes(
    train: np.ndarray,
    test: np.ndarray,
    equal: np.ndarray | None,
    subject: SplitColumn | None,
    time: SplitColumn | None,
) -> list[str]:
    """What a given test set shares with the training rows."""
    notes = [] if equal is None else repeats_note(equal, train, test, "given")
    of_all = f"of the {len(test):,} given test rows"
    if subject and (count := np.isin(subject.values[test], subject.values[train]).sum()):
        notes.append(f"{count:,} {of_all} share their {subject.name!r} with a training row.")
    if time:
        last = np.nanmax(time.values[train], initial=-np.inf)
        if count := (time.values[test] <= last).sum():
            notes.append(f"{count:,} {of_all} are no later than the last training row.")
    return notes
