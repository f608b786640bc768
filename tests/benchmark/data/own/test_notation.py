"""Numbers, dates and bands as people write them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from own_data import inputs, read, saved, trained

import benchmark
from benchmark import InputError
from benchmark.data.intake import Categories


def table(cells, separator=",", **others):
    columns = {"x": cells} | others
    repeated = {name: np.resize(np.array(values, object), 60) for name, values in columns.items()}
    return saved(
        pd.DataFrame(repeated).assign(label=sorted("ab" * 30)).to_csv(index=False, sep=separator)
    )


def values(path, count, **options):
    """The first column's first numbers, as they were read."""
    dataset = read(path, **options)[0]
    rule = dataset.intake.columns[0]
    return pytest.approx(list(inputs(dataset)[:count, 0] * rule.scale + rule.mean), 1e-5, 1e-3)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["850", "1.250,5", "24.500"], [850, 1250.5, 24500]),
        (["850", "1,250.5", "24,500"], [850, 1250.5, 24500]),
        (["1.250", "1.024.500"], [1250, 1024500]),
        (["1 250,5", "24\u202f500"], [1250.5, 24500]),
        (["1'250.5", "24\u2019500"], [1250.5, 24500]),
        (["1,00,000", "2,500"], [100_000, 2500]),
        (["0,125", "1,250"], [0.125, 1.25]),
        (["0.125", "1.250"], [0.125, 1.25]),
        (["\u22125", "+7", "1e2"], [-5, 7, 100]),
        (["3%", "12.5 %", "0"], [0.03, 0.125, 0]),
        (["$1,250", "-$5", "($20)", "$-3", "7"], [1250, -5, -20, -3, 7]),
        (["1.250,50 €", "3 €"], [1250.5, 3]),
        (["(6.5)", "2"], [-6.5, 2]),
        (["USD 5.5", "USD 7"], [5.5, 7]),
    ],
)
@pytest.mark.parametrize("separator", [",", ";"])
def test_a_column_that_leaves_no_doubt(cells, expected, separator):
    assert expected == values(table(cells, separator), len(cells))


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("mark", [".", ","])
def test_thousands_in_doubt_are_refused_and_both_cures_work(mark, separator):
    path = table(["850", f"1{mark}250", f"24{mark}500"], separator, answers=["1", "1,2", "2,3"])
    cures = f"row 1 .* may be 1250 or 1.25. Add --thousands [{mark}] .* --decimal [{mark}]"
    with pytest.raises(InputError, match=cures):
        read(path)
    assert values(path, 3, thousands=mark) == [850, 1250, 24500]
    assert values(path, 3, decimal=mark) == [850, 1.25, 24.5]


def test_another_column_settles_the_doubt_and_the_summary_says_so():
    path = table(["850", "1.250"], ";", weight=["70,5", "81,25"])
    assert values(path, 2) == [850, 1250] and "in 'x', '1.250' is 1250" in read(path)[1]
    assert values(table(["1,250", "850"], weight=["70.5"]), 2) == [1250, 850]
    assert values(table(["1.251", "24.500"]), 2) == [1.251, 24.5]  # as "%.3f" writes them


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.integers(-(10**8), 10**8), min_size=2, max_size=5, unique=True),
    st.sampled_from([".,", ",.", ", ", ".'"]),
    st.sampled_from([0, 2, 3]),
    st.sampled_from(",;\t"),
)
def test_a_number_is_read_rightly_or_refused_and_its_flags_always_read_it(
    whole, marks, places, sep
):
    numbers = [n / 10**places for n in whole]
    cells = [f"{n:,.{places}f}".translate(str.maketrans(".,", marks)) for n in numbers]
    dataset = read(table(cells, sep), decimal=marks[0], thousands=marks[1])[0]
    kept = np.resize(numbers, 60)[dataset.train_rows]
    assert dataset.intake.columns[0].mean == pytest.approx(kept.mean())
    if marks[0] == "." or sep != ",":  # between commas, a lone point is a decimal point
        try:
            assert read("pets.csv")[0].digest == dataset.digest
        except InputError as error:
            assert "--thousands" in str(error)


@pytest.mark.parametrize(
    "cells",
    [
        ["1", "1,2", "2,3"],
        ["1,2,5", "3", "4, 1"],
        ["< 5 kg", "5 - 9 kg", "> 9 kg", "unknown"],
        ["0", "1", "2", "3+"],
        ["18-25", "26-40", "41+"],
        ["1 cm", "2 cm"],
    ],
)
def test_choices_and_bands_are_categories(cells):
    choices, weight = read(table(cells, weight=["70.5", "80"]))[0].intake.columns
    assert choices == Categories(name="x", values=sorted(cells)) and weight.fill in (
        70.5,
        75.25,
        80,
    )


@pytest.mark.parametrize(
    "cells",
    [
        ["1970-01-03", "1970-02-14"],
        ["1970-01-03T00:00:00Z", "1970-02-14T02:00:00+02:00"],
        ["1970/1/3", "1970/2/14"],
        ["03.01.1970", "14.02.1970"],
        ["3/1/1970", "14/2/1970"],
        ["1/3/70", "2/14/70"],
        ["1/3/1970 12:00 AM", "2/14/1970 12:00 AM"],
        ["3-Jan-1970", "14-Feb-1970"],
        ["January 3, 1970", "February 14, 1970"],
    ],
)
def test_dates_are_days(cells):
    assert values(table(cells), 2) == [2, 44]


def test_dates_in_doubt_or_with_a_fault_are_refused():
    with pytest.raises(InputError, match=r"'01/02/2024', whose day, month and year"):
        read(table(["01/01/2024", "01/02/2024"]))
    assert read("pets.csv", categorical_columns="x")[0].x_train.shape[1] == 2
    with pytest.raises(InputError, match=r"row 2 .*'2024-02-30', in a column of dates"):
        read(table(["2024-01-01", "2024-01-02", "2024-02-30"]))


def test_categories_that_are_cut_are_named():
    towns = [f"town {n % 110}" for n in range(330)]
    path = saved(pd.DataFrame({"town": towns, "label": list("ab") * 165}))
    assert "'town' has 110" in read(path)[1]


def test_the_notation_is_stored_with_the_model(bench):
    path = table(["850", "24.500"], ";", day=["13/01/2024", "13/06/2024"], rate=["5%", "9%"])
    run = trained(path, thousands=".")

    def probabilities(row, **options):
        return benchmark.predict(run, saved(f"x;day;rate\n{row}\n", "new.csv"), **options).tolist()

    expected = probabilities("1250;2024-02-01;5%")
    assert probabilities("1.250;01/02/2024;5%") == expected != probabilities("1,25;2024-02-01;5%")
    assert probabilities("1,250;2024-02-01;5%", thousands=",") == expected
    for row, kind in (("1;2024-02-01;5", "numbers with %"), ("1;20240201;5%", "dates")):
        with pytest.raises(InputError, match=f"was trained on {kind}"):
            probabilities(row)
    assert bench("predict", run, saved("1250;2024-02-01;5%\n", "new.csv"), "--no-header")[0] == 0
    with pytest.raises(InputError, match="may be 1250 or"):  # the file and training disagree
        probabilities("1.250;2024-02-01;5.5%")


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["1.250", "24.500", "12.000"], "--thousands"),
        (["1.251 €", "24.500 €"], "--thousands"),
        (["1.5", "2,5", "3.5"], "in a column of numbers"),
        (["$5", "€6", "$7"], "in a column of numbers"),
        (["20-01-01", "21-03-15"], "another order"),
        (["1/13/99", "1/13/45"], "century"),
    ],
)
def test_a_few_values_in_doubt_are_refused(cells, cause):
    with pytest.raises(InputError, match=cause):
        read(table(cells))
