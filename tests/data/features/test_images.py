import numpy as np
import pytest
from PIL import ExifTags, Image

from milrun import read_bags
from milrun.data.features import centrist, pictures
from milrun.errors import MilrunError

PIXELS = np.random.default_rng(0).integers(0, 256, (40, 70), dtype=np.uint8)


def test_tiles_cover_the_image_and_know_their_place(tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "wall.png")
    data = read_bags(tmp_path / "wall.png", labelled=False, tile=32)
    assert data.positions[0].tolist() == [[0, 0], [32, 0], [38, 0], [0, 8], [32, 8], [38, 8]]
    assert (data.bag_ids.tolist(), data.instance_ids[0][2]) == (["wall"], "38_0")
    Image.fromarray(PIXELS[8:, 32:64]).save(tmp_path / "part.png")
    np.testing.assert_array_equal(
        data.bags[0][4], centrist.describe(centrist.read_grey(tmp_path / "part.png"))
    )
    assert pictures.tile_boxes(tmp_path / "wall.png", 100) == [(0, 0, 70, 40)]
    assert len(pictures.tile_boxes(tmp_path / "wall.png", 10)) == 28


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "webp"])
def test_a_turned_photograph_is_tiled_upright(suffix, tmp_path):
    path, exif = tmp_path / f"turned.{suffix}", Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(PIXELS).save(path, exif=exif)
    assert pictures.upright_size(path) == pictures.read_colour(path).size == (40, 70)
    if suffix in ("png", "tif"):
        np.testing.assert_array_equal(centrist.read_grey(path), np.rot90(PIXELS, -1))


def test_deep_and_transparent_images_keep_their_looks(tmp_path):
    Image.fromarray(PIXELS.astype(np.uint16) * 200).save(tmp_path / "deep.png")
    np.testing.assert_array_equal(np.asarray(pictures.read_colour(tmp_path / "deep.png"))[..., 0], PIXELS)
    Image.new("RGBA", (4, 4), (0, 0, 0, 0)).save(tmp_path / "clear.png")
    assert pictures.read_colour(tmp_path / "clear.png").getpixel((0, 0)) == (255, 255, 255)


def test_a_broken_image_and_too_many_tiles_are_named(tmp_path):
    Image.fromarray(PIXELS).save(path := tmp_path / "cut.png")
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(MilrunError, match=r"cut\.png cannot be read"):
        read_bags(path, labelled=False, tile=32)
    Image.new("L", (1000, 1000)).save(path)
    with pytest.raises(MilrunError, match="111,556 tiles"):
        read_bags(path, labelled=False, tile=3)
