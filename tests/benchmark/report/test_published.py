"""Published figures can be cited, and stand beside like runs only."""

import json
import re

import pytest
from made_records import record, seeds, stored

import benchmark
from benchmark.data.sources import SOURCES
from benchmark.planning.entries import choose_entries, choose_methods
from benchmark.report.render.bibliography import bibtex, citation_key, published_papers
from benchmark.report.tables.published import published
from benchmark.suite.model import load_suite, parts_of, shipped_suites

PUBLIC_LABELS_A_CLASS = {"cora": 20, "citeseer": 20, "pubmed": 20}


def cells_of(part):
    """Each method, dataset, label budget and scoring, without loading the data."""
    for entry in choose_entries(choose_methods(part.methods), part):
        own = part.backbone_labels.get(entry.backbone)
        for dataset in part.datasets or ():
            budgets = [own] if own else part.labels
            if dataset in PUBLIC_LABELS_A_CLASS and "labels" not in part.model_fields_set:
                budgets = [PUBLIC_LABELS_A_CLASS[dataset] * SOURCES[dataset].classes]
            for labels in budgets:
                yield entry.method.name, dataset, str(labels), part.score or "test"


def test_a_shipped_suite_stands_beside_every_figure():
    figures = {(f["method"], f["dataset"], f["labels"], f["scored"]) for f in published()}
    parts = [part for name in shipped_suites() for part in parts_of(load_suite(name))]
    assert not figures - {cell for part in parts for cell in cells_of(part)}


def test_every_citation_has_an_entry_and_every_entry_is_cited():
    assert {figure["citation"] for figure in published()} == set(published_papers())


def test_a_paper_that_two_records_word_differently_has_one_entry():
    entry = published_papers()["kingma2014semi"]
    earlier = entry.replace("NeurIPS", "Advances in Neural Information Processing Systems")
    assert earlier != entry == bibtex([{"bibtex": earlier}, {"bibtex": entry}], [])
    another = entry.replace("Deep", "Shallow")
    assert bibtex([{"bibtex": another}, {"bibtex": entry}], []) == f"{another}\n\n{entry}"


def test_the_paper_of_a_method_has_that_methods_entry():
    def title(entry):
        return re.sub(r"\W", "", re.search(r"\btitle = (.*?\}),\n", entry, re.S)[1].lower())

    papers = published_papers()
    by_title = {title(entry): entry for entry in papers.values()}
    for own in filter(None, (method["bibtex"] for method in benchmark.list_methods())):
        assert papers.get(citation_key(own), own) == own == by_title.get(title(own), own)


def test_every_figure_says_where_it_is_from():
    for figure in published():
        author, year = re.match(r"(\w+).*? (\d{4}), ", figure["source"]).groups()
        assert re.match(rf"{author.lower().replace('ø', 'o')}{year}", figure["citation"])
        assert figure["table"] and figure["source"].endswith(figure["table"])
        assert figure["setting"]
        assert figure["note"] or "second-hand" not in figure["caveat"]


def test_figures_stand_beside_test_results_only(tmp_path):
    runs = [*seeds("supervised", [20, 22, 19.5]), *seeds("m2", [8, 9, 8.5])]
    page = benchmark.report(stored(tmp_path / "a", runs)).render("md")
    assert "| 8.50 ± 0.50 (3) | 11.97 ± 1.71 | MLP" in page
    assert "| Kingma et al. 2014, Table 1 | permutation-invariant" in page
    assert "22.98" not in page  # the convnet's figure does not belong beside an mlp
    for other in ({"split": "dev"}, {"dataset": "mnist-5k"}, {"budget": "smoke"}):
        folder = stored(tmp_path / next(iter(other)), [record(**other)])
        assert "11.97" not in benchmark.report(folder).render("md")


@pytest.mark.parametrize(("scenario", "shown"), [({}, "m1"), ({"score": "unlabelled"}, "poisson")])
def test_figures_stand_beside_the_same_scoring(scenario, shown, tmp_path):
    runs = [record("m1", scenario=scenario), record("poisson", labels=20, scenario=scenario)]
    figures = json.loads(benchmark.report(stored(tmp_path, runs)).render("json"))["published"]
    assert [figure["method"] for figure in figures] == [shown]


@pytest.mark.parametrize("format", ["table", "md", "latex", "html"])
def test_a_long_caveat_and_the_copy_that_was_read_are_shown(format, tmp_path):
    report = benchmark.report(stored(tmp_path, [record("adgm")]), tables="reproduction")
    text = " ".join(report.render(format).split())
    assert "see C1" in text and "passes on the hidden labels of the unlabelled rows" in text
    assert "Maaløe et al. 2016" in text and "taki0112" in text


def test_latex_cites_the_papers_of_methods_that_did_not_run(tmp_path):
    stored(tmp_path, [record("pseudo_label", dataset="cifar10", labels=4000)])
    report = benchmark.report(tmp_path)
    cited = set(re.findall(r"\\cite\{(.*?)\}", report.render("latex")))
    assert cited == {"sohn2020fixmatch", "wang2022unified", "zhang2021flexmatch"}
    assert sorted(re.findall(r"@\w+\{(\w+),", report.render("bib"))) == sorted(cited)
    assert "@" not in benchmark.report(tmp_path, tables="results").render("bib")


def test_a_paper_that_a_record_cites_too_has_one_entry(tmp_path):
    stored(tmp_path, [record(about={"bibtex": "@misc{kingma2014semi, title = {Older}}"})])
    assert benchmark.report(tmp_path).render("bib").count("kingma2014semi") == 1
