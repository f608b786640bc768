"""No flag is ignored without a word."""

import numpy as np
import pytest
from own_data import folder, frame, saved


@pytest.mark.parametrize(
    ("dataset", "flags", "note"),
    [
        ("digits", "--label-column y", "--label-column has no effect on a built-in"),
        ("digits", "--image-size 8", "--image-size has no effect on a built-in"),
        ("digits", "--data-dir here", "--data-dir has no effect"),
        ("digits", "--ray-cpus 2", "--ray-cpus has no effect on the local engine"),
        ("digits", "--augmentation none", "--augmentation none has no effect"),
        ("digits", "--methods supervised --no-supervised", "--no-supervised has no effect"),
        ("digits", "--budget paper --budget smoke", "--budget is given 2 times"),
        ("digits", "--set m2.z=3 --set m2.z=4", "m2.z is given again, so 3 has no effect"),
        ("digits", "--set M2.Z=3 --set m2.z=4", "m2.z is given again, so 3 has no effect"),
        ("pets.csv", "--image-size 8", "--image-size has no effect on this data"),
        ("pets.csv", "--keep-minus-one", "--keep-minus-one has no effect"),
        ("pets.csv", "--drop-columns town --categorical-columns town", "no effect on 'town'"),
        ("pets.parquet", "--encoding cp1252", "--encoding has no effect"),
        ("pets.npz", "--label-column y", "--label-column has no effect"),
        ("pets", "--drop-columns id", "--drop-columns has no effect"),
    ],
)
def test_a_flag_without_effect_is_noted(bench, dataset, flags, note):
    saved(frame()), frame().to_parquet("pets.parquet"), folder("pets")
    np.savez("pets.npz", x=np.eye(20), y=np.arange(20) % 2)
    command = ("run", "--datasets", dataset, "--methods", "m2", "--dry-run")
    assert "no effect" not in bench(*command)[2]
    status, _, notes = bench(*command, *flags.split())
    assert status == 0 and note in notes
