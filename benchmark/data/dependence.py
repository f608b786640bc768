"""Rows that are not independent: copies, the rows of one subject, and rows in order of time.

Here `y` has each row's class, or -1 without a label. Measured targets are all of class 0.

Every class keeps a label to train on, so a class's only subject is never scored. Folds in order of
time divide the latest labels, and each trains on the rows before it, less a gap.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

NO_FOLD = -1
SEED = 20140620
LATE_SHARE = 1 / 3  # of the rows, among which subjects that span the whole period are scored
LATE_GROUPS = 1.5  # times the usual share of those subjects, as only their late rows count


@dataclass(frozen=True)
class Dependence:
    """What a split must respect. Each is None where the rows have no such thing."""

    groups: np.ndarray | None = None
    """A number for each row. Rows that share one stay on one side."""
    times: np.ndarray | None = None
    """Scored rows are later than those that train. A row at NaN trains, and is never scored."""
    chosen: np.ndarray | None = None
    """A mask of the rows that were chosen for labelling. They are no sample, so none is scored."""

    def __getitem__(self, rows: np.ndarray) -> "Dependence":
        arrays = self.groups, self.times, self.chosen
        return Dependence(*(None if a is None else a[rows] for a in arrays))

    def scorable(self, y: np.ndarray) -> np.ndarray:
        """The labels that may be held out. Beside chosen rows they are too few to stratify."""
        if self.chosen is None:
            return y
        has_classmate = np.bincount(y + 1)[y + 1] > 1
        return np.where((y >= 0) & has_classmate & ~self.chosen, 0, -1)

    def divides_a_group(self, y: np.ndarray, sides: np.ndarray) -> bool:
        """Whether the labelled rows of any group lie on different `sides`."""
        if self.groups is None:
            return False
        groups, sides = self.groups[y >= 0], sides[y >= 0]
        side_of = np.zeros(self.groups.max() + 1, sides.dtype)
        side_of[groups] = sides
        return bool((side_of[groups] != sides).any())

    def separate(self, y: np.ndarray, scored: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows that may train and those that are scored, from a mask of the latter."""
        groups = np.arange(len(y)) if self.groups is None else self.groups
        times = np.full(len(y), np.nan) if self.times is None else self.times
        trains = ~np.isin(groups, groups[scored]) & ~(times >= times[scored].min(initial=np.inf))

        # Every class needs a label, so its first row trains, and the like of it is not scored.
        for label in np.setdiff1d(y[y >= 0], y[trains]):
            rows = np.flatnonzero(y == label)
            first = rows[np.argsort(times[rows], kind="stable")[0]]
            trains |= (groups == groups[first]) & ~(times > times[first])
            scored = scored & (groups != groups[first]) & ~((y == label) & (times == times[first]))
        return np.flatnonzero(trains), np.flatnonzero(scored)

    def with_gap(self, y: np.ndarray, train: np.ndarray, size: int) -> np.ndarray:
        """`train` without up to `size` of its latest labels, unless a class would go with them.

        A spell that lasts into a fold would otherwise be recognised there, and each fold has one.
        """
        if self.times is None:
            return train
        times = np.where(y[train] >= 0, self.times[train], np.nan)
        if not len(known := np.sort(times[~np.isnan(times)])):
            return train
        earlier = train[~(times > known[-1 - min(size, len(known) // 4)])]
        return train if len(np.setdiff1d(y[train], y[earlier])) else earlier


def equal_rows(x: Iterable[np.ndarray | str | bytes]) -> np.ndarray:
    """The index of the first input that equals each one."""
    keys = [hash(row.tobytes() if isinstance(row, np.ndarray) else row) for row in x]
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return first[inverse]


def merged(*groupings: np.ndarray | None) -> np.ndarray | None:
    """The smallest groups that hold those of each grouping whole. None if no two rows share one."""
    given = [g for g in groupings if g is not None and len(np.unique(g)) < len(g)]
    if len(given) < 2:
        return given[0] if given else None

    # Join each row to the first of each of its groups.
    found = (np.unique(groups, return_index=True, return_inverse=True) for groups in given)
    firsts, size = np.concatenate([first[inverse] for _, first, inverse in found]), len(given[0])
    return components(np.column_stack([np.tile(np.arange(size), len(given)), firsts]), size)


def components(ends: np.ndarray, size: int) -> np.ndarray:
    """The connected component of each of `size` rows, under links that each have two `ends`."""
    from scipy.sparse import csgraph, csr_array

    links = csr_array((np.ones(len(ends)), tuple(ends.T)), (size, size))
    return csgraph.connected_components(links, directed=False)[1]


def copies_note(equal: np.ndarray) -> list[str]:
    if not (copies := len(equal) - len(np.unique(equal))):
        return []
    return [
        f"rows that repeat an earlier row's inputs: {copies:,}. Equal inputs stay on one side of "
        "every split that is drawn."
    ]


def repeats_note(equal: np.ndarray, train: np.ndarray, test: np.ndarray, whose: str) -> list[str]:
    """A note on the repeats in a test set that was not drawn here, and so is kept as it is."""
    if not (repeats := int(np.isin(equal[test], equal[train]).sum())):
        return []
    return [f"{repeats:,} of the {len(test):,} {whose} test rows repeat a training row's inputs."]


def _by_group(y: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each labelled row's group, counted from 0, and each group's rarest class."""
    member = np.unique(groups, return_inverse=True)[1]
    rarest_first = np.lexsort((y, np.bincount(y)[y]))
    return member, y[rarest_first[np.unique(member[rarest_first], return_index=True)[1]]]


def hold_groups(y: np.ndarray, groups: np.ndarray, share: float) -> np.ndarray:
    """A mask of whole groups with about `share` of each class, which keeps a group."""
    member, strata = _by_group(y[y >= 0], groups[y >= 0])
    sizes, chosen = np.bincount(member), np.zeros(len(strata), bool)
    order = np.random.RandomState(SEED).permutation(len(strata))
    for label in np.unique(strata):
        own = order[strata[order] == label]
        wanted = round(share * sizes[own].sum())
        own = own[np.argsort(sizes[own] > 2 * wanted, kind="stable")]  # far too large ones last
        nearest = (sizes[own].cumsum() - sizes[own] / 2 < wanted).sum()
        chosen[own[: min(max(nearest, int(wanted > 0)), len(own) - 1)]] = True
    held = np.zeros(len(y), bool)
    held[y >= 0] = chosen[member]
    return held


def deal_groups(y: np.ndarray, groups: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Each row's fold, stratified, with every group whole. The same rows have one on any seed."""
    labels = y[y >= 0]
    member, strata = _by_group(labels, groups[y >= 0])

    # A class that one fold might hold whole keeps a group out of all of them.
    dealt = np.ones(len(strata), bool)
    for label in np.unique(labels):
        own = np.unique(member[labels == label])
        if (strata == label).sum() < 2 and len(own) <= -(-len(strata) // count):
            dealt[own[0]] = False

    order = np.random.RandomState(seed).permutation(np.flatnonzero(dealt))
    fold_of, folds = np.full(len(strata), NO_FOLD), np.full(len(y), NO_FOLD)
    fold_of[order[np.argsort(strata[order], kind="stable")]] = np.arange(len(order)) % count
    folds[y >= 0] = fold_of[member]
    return folds


def forward_folds(y: np.ndarray, dependence: Dependence, share: float, count: int) -> np.ndarray:
    """Each row's fold, of `count` that divide the latest `share` of the labels in order of time."""
    groups, times = dependence.groups, dependence.times
    assert times is not None
    y = np.where(np.isnan(times), -1, y)
    if groups is None:
        return _periods(y, times, share, count)

    # A group goes by its first label, if that leaves most of the earlier groups' rows to train.
    starts = np.full(groups.max() + 1, np.inf)
    np.minimum.at(starts, groups[y >= 0], times[y >= 0])
    starts = starts[groups]
    folds = _periods(y, starts, share, count)
    cuts = [starts[folds == fold].min() for fold in np.unique(folds[folds != NO_FOLD])]
    if len(cuts) == count and all((times[(y >= 0) & (starts < c)] < c).mean() >= 0.5 for c in cuts):
        return folds

    # The groups run side by side. So score the late rows of some, and train on the others' past.
    late = np.where(_periods(y, times, LATE_SHARE, 1) == 0, y, -1)
    if count > 1:
        return deal_groups(late, groups, count, SEED)
    return np.where(hold_groups(late, groups, LATE_GROUPS * share), 0, NO_FOLD)


def _periods(y: np.ndarray, times: np.ndarray, share: float, count: int) -> np.ndarray:
    """Folds of about equal size, none of which divides the rows of one time."""
    labels, folds = y[y >= 0], np.full(len(y), NO_FOLD)
    _, step, sizes = np.unique(times[y >= 0], return_inverse=True, return_counts=True)
    if len(sizes) <= count:
        return folds
    before = sizes.cumsum() - sizes

    # Wait until every class has occurred, unless that halves the scored rows.
    start = (1 - share) * len(labels)
    ready = sizes.cumsum()[max(step[labels == label].min() for label in np.unique(labels))]
    if start < ready <= (start + len(labels)) / 2:
        start = ready

    # Cut at the nearest change of time, and give each fold a time of its own.
    wanted, turn = np.linspace(start, len(labels), count, endpoint=False), np.arange(count)
    cuts = np.array([np.abs(before - rows).argmin() for rows in wanted])
    cuts = np.maximum.accumulate(cuts - turn).clip(1, len(sizes) - count) + turn
    folds[y >= 0] = np.searchsorted(cuts, step, "right") - 1
    return folds
