"""The time that a command says is left."""

from made_records import record

from benchmark.engines import progress


def test_a_pause_to_compile_is_not_taken_for_the_pace_of_the_steps(monkeypatch, capsys):
    now = [0.0]
    monkeypatch.setattr(progress.time, "monotonic", lambda: now[0])
    display = progress.Progress({0: record()}, shown=True)

    # The second step takes a minute to compile, and then 100 steps take a second.
    for now[0], done in [(0, 0), (1, 1), (61, 2), (62, 102), (63, 202), (64, 302)]:
        display.advance(0, done, 2202)
    assert capsys.readouterr().err == "[0/1] m2 9%; about 20 s left\n"
