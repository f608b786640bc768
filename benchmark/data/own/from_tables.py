"""A dataset's rows and features, from one table or several."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

import numpy as np

from benchmark.data.encoders.encode import Encoded, encode_dataset
from benchmark.data.given import File
from benchmark.data.graphs import are_counts
from benchmark.data.intake import MAX_ROWS, Intake, Layout, Numbers, require_within
from benchmark.data.own import appearance, columns, exports, features, screening, vectors
from benchmark.data.own.cells import listed
from benchmark.data.own.formats import read_table
from benchmark.data.own.identifiers import find_identifiers, named
from benchmark.data.own.label_files import is_label_file
from benchmark.data.own.links import id_column, ids_of, numberings
from benchmark.data.own.options import ReadOptions
from benchmark.data.own.parts import Part
from benchmark.data.own.rows import Rows
from benchmark.data.own.split_names import TRAIN
from benchmark.data.own.summary import column_remarks
from benchmark.data.own.tables import InputTable, joined
from benchmark.errors import InputError

FLAGS = {"label_column", "drop_columns", "categorical_columns", "keep_columns"}


def read_training_table(path: File, options: ReadOptions) -> tuple[InputTable, Layout]:
    wanted = [options.label_column or "label", *options.text_column * options.labels_optional]
    table = read_table(path, wanted, options).without_empty_end()
    if is_label_file(table):
        raise InputError(
            f"{path} has only the rows that bench suggest gave. Give the data itself, and this "
            "file to --label-file."
        )
    if options.labels_optional:
        table = _with_column_of_labels(path, table, options)
    cure = "Name the column of labels with --label-column"
    if not table.header:
        cure += ", by its position: 0 is the first, and -1 the last"
    elif "no_header" in table.flags:
        cure += "; or, if that row is no header, add --no-header"
    if options.problem.takes_pairs:
        cure += ". Without labels, give --constraints a file of pairs"
    default = table.default_label if table.header else "-1"
    if options.pairs_file and not (options.label_column or table.matches(table.default_label)):
        label = ""
        table.remarks.append(
            "no column is taken for labels. If one has the classes, name it in "
            "--label-column, and it only scores."
        )
    else:
        label = table.column(options.label_column or default, cure)
    if label and not options.label_column and default != "label":
        table.remarks.append(f"the labels are in the last column, {label!r}.")
    return exports.without_rejected_labels(table, label, options), Layout(
        columns=list(table.cells.columns), label=label,
        header=table.header and not table.fasttext,
        encoding=options.encoding, id_column=id_column(table, options),
    )  # fmt: skip


def _with_column_of_labels(path: File, table: InputTable, options: ReadOptions) -> InputTable:
    """The table with an empty one, unless it has one or --label-column looks misspelt."""
    label = options.label_column or (table.default_label if table.header else "-1")
    if table.matches(label) or get_close_matches(label, list(table.cells), cutoff=0.8):
        return table
    if table.lines and table.header:  # the reader checks each line's width under a known header
        table = read_table(path, list(table.cells), options).without_empty_end()
    if not options.label_file:  # whose checks would fail under another --label-column
        table.remarks.append(
            f"there is no column {label!r}. If another has labels, name it in --label-column."
        )
    return replace(table, cells=table.cells.assign(**{label: ""}))


def feature_names(table: InputTable, layout: Layout, options: ReadOptions) -> list[str]:
    dropped = named(table, options.drop_columns, "--drop-columns")
    if layout.label in dropped:
        table.remarks.append(f"--drop-columns has no effect on the labels, {layout.label!r}.")
    dropped |= {layout.label, layout.id_column or layout.label}
    dropped |= exports.rejections(table, layout.label, options).keys()
    names = [name for name in layout.columns if name not in dropped]
    if names or (options.edges and (layout.id_column or not table.skipped)):
        return names
    if options.edges:
        raise InputError(
            f"{table.source} has blank rows, which may be nodes without a label. "
            "Add a column `id` that names each node."
        )
    raise InputError(
        f"{table.source} has no columns to learn from beside {layout.label!r}. Keep some."
    )


def read_further_table(
    path: File,
    layout: Layout,
    names: Sequence[str],
    options: ReadOptions,
    optional: Sequence[str] = (),
) -> InputTable:
    """A table of the training table's features and, even if empty, labels and `optional` ones."""
    table = read_table(path, layout.columns, options, exports.was_fasttext(layout))
    table = exports.without_rejected_labels(table.named_as(layout, names), layout.label, options)
    cells = table.select(names, "The training table has it; add it, or give it to --drop-columns")
    for name in (layout.label, *optional):
        found = table.matches(name)
        cells[name] = table.cells[found[0]] if found else ""
    known = {match for name in layout.columns for match in table.matches(name)}
    if others := [repr(name) for name in table.cells.columns if name not in known]:
        table.remarks.append(f"columns that the training table lacks, left out: {listed(others)}.")
    return replace(table, cells=cells)


def from_tables(
    first: InputTable,
    layout: Layout,
    further: Sequence[tuple[str, File]],
    options: ReadOptions,
    progress: bool,
) -> tuple[Rows, np.ndarray, Intake]:
    names = feature_names(first, layout, options)
    words = named(first, options.categorical_columns, "--categorical-columns")
    if idle := sorted(words - set(names)):
        first.remarks.append(f"--categorical-columns has no effect on {idle[0]!r}, no feature.")

    texts = text_columns(first, names, options)
    kept = words | named(first, options.keep_columns, "--keep-columns")
    found = find_identifiers(first, layout.label, texts, options)
    first, names, items = with_vectors(first, names, {*texts, *words})
    kept |= items
    offered, names = names, screening.without_identifiers(names, found, kept, bool(options.edges))
    plain, words = [n for n in names if n not in texts], words | first.nominal
    needed = [*names, *filter(None, [layout.id_column])]
    tables = [first]
    optional = [*found.splitting, *found.shown]
    tables += [read_further_table(p, layout, needed, options, optional) for _, p in further]
    parts = [
        Part.of_table(table, role, layout.label, options, plain, words)
        for table, role in zip(tables, [TRAIN, *(r for r, _ in further)], strict=True)
    ]
    table = joined([replace(table, cells=table.cells[names]) for table in tables])
    require_within(table.source, len(table.cells), MAX_ROWS, "rows")
    rows = Rows.of(first.source, parts, lambda row: table.place(row, layout.label), options)
    rows.used |= FLAGS
    rows.kept_columns, rows.label = kept, layout.label
    add_remarks(rows, tables)
    screening.read_identifiers(rows, tables, found, options)
    screening.note_identifiers(rows, set(offered) - set(names), found)
    name_rows(rows, tables, layout, options)
    if not names:  # a graph of edges alone. A method takes no fewer than one feature.
        x = np.ones((len(rows.y), 1), np.float32)
        return rows, x, Intake(classes=rows.classes, layout=layout)

    rows, x, intake = encoded(table, plain, words, rows, options, texts)
    if texts:
        rows.used.add("text_column")
        of_texts = encode_texts(table, texts, rows.train, options, progress)
        x = np.hstack([x, rows.take_vectors(of_texts, intake)])
    intake.layout = layout
    return rows, x, intake


def with_vectors(
    table: InputTable, names: list[str], others: set[str]
) -> tuple[InputTable, list[str], set[str]]:
    """Each column of vectors gives way to its items, which are also returned alone."""
    found = [n for n in names if n not in others and vectors.are_vectors(table.cells[n])]
    wider = table.with_items(dict.fromkeys(found, 0))
    items = list(wider.cells.columns[table.cells.shape[1] :])
    for name, size in vectors.sizes(items).items():
        table.remarks.append(f"the lists in {name!r} are {size} features.")
    return wider, [name for name in names if name not in found] + items, set(items)


def name_rows(
    rows: Rows, tables: Sequence[InputTable], layout: Layout, options: ReadOptions
) -> None:
    """Gives the rows what a file of links may name them by: their ids, or else their numbers."""
    if layout.id_column:
        rows.ids = ids_of(joined(tables), layout.id_column)
        rows.used.add("id_column")
    elif options.edges or options.pairs_file:
        rows.numberings = numberings(tables[0], {layout.label, *rows.kept_columns}, len(rows.y))


def text_columns(table: InputTable, features: Sequence[str], options: ReadOptions) -> list[str]:
    given = options.text_column or filter(None, [table.default_text])
    texts = list(dict.fromkeys(table.column(name, "Check --text-column") for name in given))
    if others := [name for name in texts if name not in features]:
        raise InputError(
            f"--text-column {others[0]!r} is the column of labels, or is dropped. Name another."
        )
    return texts


def encode_texts(
    table: InputTable, columns: list[str], train: np.ndarray, options: ReadOptions, progress: bool
) -> Encoded:
    texts = features.texts(table, columns)
    found = encode_dataset(texts, "text", options, progress, training=[texts[n] for n in train])
    found.encoder.text_columns = columns
    return found


def add_remarks(rows: Rows, tables: Sequence[InputTable]) -> None:
    for table in tables:
        rows.skipped += table.skipped
        rows.used |= table.flags
        where = f"in {Path(table.source).name}, " if len(tables) > 1 else ""
        rows.remarks += [where + remark for remark in table.remarks]


def encoded(
    table: InputTable,
    names: list[str],
    words: set[str],
    rows: Rows,
    options: ReadOptions,
    texts: Sequence[str] = (),
) -> tuple[Rows, np.ndarray, Intake]:
    """The features of the columns `names`. Those of the columns `texts` only tell copies."""
    parsed = columns.parse(table, names, words, options)
    documents = features.texts(table, list(texts)) if texts else []
    parsed = screening.without_answers(parsed, bool(texts), rows)
    rows = screening.with_copies(parsed, documents, rows)
    features.require_no_free_text(table.source, parsed, words)
    rows.remarks += column_remarks(parsed)
    intake = Intake(classes=rows.classes, columns=features.fit(parsed, rows.train))
    intake.appearance = appearance.of_table(table, parsed, rows.train)
    if options.edges and parsed and all(isinstance(rule, Numbers) for rule in intake.columns):
        as_they_are = [
            rule.model_copy(update={"mean": 0.0, "scale": 1.0}) for rule in intake.columns
        ]
        if are_counts(features.encode(table, parsed, as_they_are)[rows.train]):
            intake.columns = as_they_are
            rows.remarks.append(
                "the features are sparse counts, and a node's are scaled to sum to 1."
            )
    return rows, features.encode(table, parsed, intake.columns), intake
