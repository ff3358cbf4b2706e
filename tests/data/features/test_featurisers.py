import numpy as np
import pytest
from PIL import Image

from milrun import read_bags
from milrun.data.features import rings
from milrun.data.features.featurisers import FEATURISERS, featuriser

PIXELS = np.random.default_rng(0).integers(0, 256, (70, 70, 3), dtype=np.uint8)


@pytest.mark.parametrize("name", FEATURISERS)
def test_every_picture_gets_as_many_finite_values(name, tmp_path):
    pictures = [PIXELS, PIXELS[:3, :5], PIXELS[..., 0], np.zeros_like(PIXELS)]
    for number, pixels in enumerate(pictures):
        Image.fromarray(pixels).save(tmp_path / f"{number}.png")
    data = read_bags(tmp_path, labelled=False, embed=name)
    (rows,) = data.bags
    assert np.isfinite(rows).all()
    assert len(np.unique(rows, axis=0)) == len(pictures)
    assert data.feature_names == featuriser(name).names
    assert len(set(data.feature_names or range(data.n_features))) == data.n_features


@pytest.mark.parametrize(
    ("side", "tile", "expected"), [(64, None, "rings"), (65, None, "centrist"), (64, 16, "centrist")]
)
def test_small_whole_pictures_get_rings(side, tile, expected, tmp_path):
    Image.fromarray(PIXELS[:side, :side]).save(tmp_path / "one.png")
    assert read_bags(tmp_path, labelled=False, tile=tile).extractor.featuriser == expected


def in_rings(pixels):
    return dict(zip(rings.FEATURISER.names, rings.describe(Image.fromarray(pixels)), strict=True))


def test_rings_do_not_depend_on_the_way_a_picture_faces():
    for turned in (np.rot90(PIXELS[:32, :32]), PIXELS[31::-1, :32]):
        assert in_rings(turned) == pytest.approx(in_rings(PIXELS[:32, :32]), abs=1e-9)


def test_rings_tell_where_a_colour_lies_and_whether_a_shape_is_long():
    down, right = np.indices((32, 32)) - 15.5
    disc, bar = (
        in_rings(np.where(inside[..., None], [255, 0, 0], 255).astype(np.uint8))
        for inside in (np.hypot(down, right) < 8, abs(down) < 8)
    )
    assert [disc[f"redness_mean_ring_{ring}"] for ring in (1, 2, 4, 5)] == pytest.approx([1, 1, 0, 0])
    assert disc["lightness_mean_ring_1"] == pytest.approx(1 / 3)
    assert disc["outward_slope_mean_ring_3"] > 0.1
    assert (disc["elongation_ring_3"], bar["elongation_ring_3"]) == pytest.approx((0, 1), abs=1e-6)
