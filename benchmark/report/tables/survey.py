"""The table that a survey prints: methods by family, against datasets and label budgets."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import mode
from string import ascii_lowercase

from benchmark.report.model.across import across_data
from benchmark.report.model.cells import FAMILY_TITLES, Cell, Column, Row, footnotes
from benchmark.report.model.sheets import Sheet
from benchmark.report.model.table import NOT_RUN, Entry, Table, entries
from benchmark.report.tables.captions import marks_note, statement
from benchmark.report.tables.published import Figure, figures_for, is_of_backbone
from benchmark.storage.records import Record

TUNED = "§"
Cells = dict[Row, dict[Column, Cell]]


def _augmentation(run: Record, is_baseline: bool) -> str:
    """The strongest augmentation of images that a run has."""
    if run.backbone == "mlp" or not run.settings.get("augment"):
        return "none"
    has_strong_views = "operations" in run.settings and not is_baseline  # of unlabelled images
    return "strong" if run.settings.get("strong") or has_strong_views else "weak"


def _recipe(row: Row, cells: dict[Column, Cell]) -> dict[str, str]:
    """What a row's runs had, where methods may differ."""
    runs = [cell.run for cell in cells.values() if cell.runs]
    steps = sorted({run.total_steps for run in runs})
    ends = [f"{n / 1000:.3g}k" if n >= 1000 else str(n) for n in steps[:1] + steps[1:][-1:]]
    augmentations = dict.fromkeys(_augmentation(run, row.is_baseline) for run in runs)
    return {"steps": "\u2013".join(ends), "augm.": "/".join(augmentations)}


def _cells(sheets: Sequence[Sheet]) -> Cells:
    """The cells by row and column."""
    found: Cells = defaultdict(dict)
    for sheet in sheets:
        for column in sheet.columns:
            for row, cell in (present := sheet.present(column)).items():
                if cell.runs:
                    found[across_data(row, present)][column] = cell
    about = {name: about for sheet in sheets for name, about in sheet.about.items()}
    rows = sorted(found, key=lambda row: row.place(about[row.method]))
    return {row: found[row] for row in rows}


def _published(
    cells: Cells, columns: dict[Column, Sheet]
) -> dict[Row, dict[tuple[str, str], dict[Column, Figure]]]:
    """The figures under each row, by paper and network. They join the row on the likest one."""
    found: dict[Row, dict[tuple[str, str], dict[Column, Figure]]] = defaultdict(dict)
    for column, sheet in columns.items():
        for figure in figures_for(sheet, column) if sheet.metric.name == "error" else ():
            rows = [row for row in cells if row.method == figure["method"]]
            alike = [row for row in rows if is_of_backbone(figure, row)]
            if rows := alike or [row for row in rows if not row.is_baseline]:
                source = figure["citation"], figure["backbone"]
                found[rows[0]].setdefault(source, {}).setdefault(column, figure)

    # A paper's row needs a figure that stands beside one of ours.
    return {
        row: {key: figures for key, figures in papers.items() if figures.keys() & cells[row].keys()}
        for row, papers in found.items()
    }


def _published_row(
    figures: dict[Column, Figure], columns: Sequence[Column], caveats: dict[str, str], blanks: int
) -> list[Entry]:
    """A paper's figures. Its caveats are added to `caveats`, each with a letter."""
    first = next(iter(figures.values()))
    own = dict.fromkeys(filter(None, (figure["caveat"] for figure in figures.values())))
    letters = [caveats.setdefault(c, _letter(len(caveats))) for c in own]
    name = f"published, {first['backbone']}" + f" ({', '.join(letters)})" * bool(letters)
    paper = first["source"].partition(", ")[0]

    def score(figure: Figure | None) -> Entry:
        if figure is None:
            return Entry("")
        text = " ± ".join(filter(None, [figure["error_mean"], figure["error_sd"]]))
        return Entry(text, float(figure["error_mean"]))

    label = Entry(name, citation=first["citation"], source=paper)
    return [label, *entries(*[""] * blanks), *(score(figures.get(column)) for column in columns)]


def _letter(index: int) -> str:
    return ascii_lowercase[index % 26] * (1 + index // 26)


def _column_names(columns: dict[Column, Sheet], short: dict[str, str]) -> Iterator[str]:
    mixed = len({sheet.metric for sheet in columns.values()}) > 1
    for column, sheet in columns.items():
        name = short[column.data] if len(short) > 1 or not column.labels else ""
        labels = f"{column.labels:,} labels" if column.labels else ""
        yield ", ".join(filter(None, [name, labels, sheet.metric.title * mixed]))


def survey_table(sheets: Sequence[Sheet]) -> Table:
    """The survey of sheets that share a protocol, but for what follows the data."""
    cells, protocol = _cells(sheets), sheets[0].protocol._replace(shortened=1)
    placed = {c: s for s in sheets for c in s.columns if any(c in row for row in cells.values())}
    columns = dict(sorted(placed.items(), key=lambda item: item[0].place))
    every = [cell for row in cells.values() for cell in row.values()]
    usual = mode([len(cell.values) for cell in every if cell.values] or [0])

    # A dataset goes by its bare name, with a number if it is here in several forms.
    data = {column.data: column.dataset for column in columns}
    forms = Counter(data.values())
    short, earlier = {}, Counter[str]()
    for full, name in data.items():
        earlier[name] += 1
        short[full] = name if forms[name] == 1 else f"{name} ({earlier[name]})"

    recipes = {row: _recipe(row, found) for row, found in cells.items()}
    differing = [
        name for name in ("steps", "augm.") if len({r[name] for r in recipes.values()}) > 1
    ]

    def score(row: Row, cell: Cell | None) -> Entry:
        if cell is None:
            return Entry(NOT_RUN)
        tuned = TUNED * bool(cell.run.tuning and "tuned" not in row.variant)
        text = cell.score if cell.count == str(usual) else cell.counted_score
        return Entry(text + tuned, cell.mean, cell.mark)

    published, caveats = _published(cells, columns), dict[str, str]()
    rows: list[list[Entry]] = []
    methods: list[Row] = []
    for row, found in cells.items():
        recipe = [recipes[row][name] for name in differing]
        rows.append([*entries(row.title, *recipe), *(score(row, found.get(c)) for c in columns)])
        for figures in published.get(row, {}).values():
            rows.append(_published_row(figures, list(columns), caveats, len(differing)))
        methods += [row] * (len(rows) - len(methods))

    metrics = list(dict.fromkeys(sheet.metric for sheet in columns.values()))
    others = any(cell.count != str(usual) for cell in every)
    seeds = f"of {usual} seed{'s' * (usual != 1)}" + ", or of the number in brackets" * others
    notes = [
        f"Mean {' or '.join(metric.in_units for metric in metrics)} ± sample sd {seeds}.",
        marks_note(every),
        "Steps count all stages." * ("steps" in differing),
        "Augm. is the strongest augmentation of images." * ("augm." in differing),
        statement(protocol, every),
        *(f"{name} is {full}." for full, name in short.items() if name != full),
        f"{TUNED} Tuned." * any(TUNED in entry.text for row in rows for entry in row[1:]),
        *footnotes(every),
        "Published figures are their papers', whose runs differ from ours in length, network and "
        "protocol, and are never marked." * (len(rows) > len(cells)),
        *(f"({letter}) {caveat[:1].upper()}{caveat[1:]}." for caveat, letter in caveats.items()),
    ]
    return Table(
        ": ".join(["Survey", *list(short.values()) * (len(short) == 1), protocol.title]),
        ["method", *differing, *_column_names(columns, short)],
        rows,
        " ".join(filter(None, notes)),
        keys=1 + len(differing),
        compact=True,
        kind="survey",
        datasets=tuple(data),
        methods=methods,
        naming=1,
        headings=[f"{FAMILY_TITLES.get(r.family, r.family)}, on {r.backbone}" for r in methods],
    )
