import numpy as np
import pytest
from PIL import ExifTags, Image, TiffImagePlugin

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
    assert (data.position_unit, data.patch_sizes.tolist()) == ("pixel", [32])
    (page,) = pictures.pages(tmp_path / "wall.png")
    assert pictures.tile_boxes(page, 100) == [(0, 0, 70, 40)]
    assert len(pictures.tile_boxes(page, 10)) == 28


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "webp"])
def test_a_turned_photograph_is_tiled_upright(suffix, tmp_path):
    path, exif = tmp_path / f"turned.{suffix}", Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(PIXELS).save(path, exif=exif)
    assert pictures.pages(path)[0].size == pictures.read_colour(path).size == (40, 70)
    if suffix in ("png", "tif"):
        np.testing.assert_array_equal(centrist.read_grey(path), np.rot90(PIXELS, -1))


def lightness(data):
    return 255 * np.concatenate(data.bags)[:, data.feature_names.index("lightness_percentile_50")]


@pytest.mark.parametrize(("kind", "white"), [(np.uint16, 4096), (np.uint16, 65536), (np.float32, 1)])
def test_deep_images_keep_their_brightness_whatever_one_pixel_does(kind, white, tmp_path):
    for number, share in enumerate([0.125, 0.25, 0.75]):
        pixels = np.full((20, 20), share * white, kind)
        pixels[3, 3] = 65535 if number else 0
        Image.fromarray(pixels).save(tmp_path / f"{number}.tif")
    data = read_bags(tmp_path, labelled=False)
    np.testing.assert_allclose(lightness(data), [32, 64, 191])
    alone = read_bags(tmp_path / "1.tif", labelled=False, extractor=data.extractor)
    np.testing.assert_array_equal(alone.bags[0][0], data.bags[0][1])


def test_a_model_of_8_bit_images_refuses_a_deep_one(tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "plain.png")
    Image.fromarray(PIXELS.astype(np.uint16) * 16).save(tmp_path / "deep.png")
    extractor = read_bags(tmp_path / "plain.png", labelled=False, embed="rings").extractor
    with pytest.raises(MilrunError, match=r"deep\.png has 16 or 32 bits"):
        extractor.transform([tmp_path / "deep.png"])


@pytest.mark.parametrize("suffix", ["tif", "gif", "png"])
def test_every_page_is_an_instance(suffix, tmp_path):
    first, *others = (Image.new("L", (16, 8), level) for level in (10, 20, 30))
    first.save(path := tmp_path / f"stack.{suffix}", save_all=True, append_images=others)
    data = read_bags(path, labelled=False)
    np.testing.assert_allclose(lightness(data), [10, 20, 30])
    assert data.instance_ids[0].tolist() == [path.name, f"{path.name}#2", f"{path.name}#3"]
    assert pictures.read_colour(data.image_paths[0][2]).getpixel((0, 0)) == (30, 30, 30)
    tiles = read_bags(path, labelled=False, tile=8, embed="rings")
    np.testing.assert_allclose(lightness(tiles), [10, 10, 20, 20, 30, 30])
    assert tiles.instance_ids[0][1:3].tolist() == ["8_0", "0_0#2"]


def test_previews_and_channels_are_not_taken_for_pictures(tmp_path):
    image = Image.fromarray(PIXELS)
    with TiffImagePlugin.AppendingTiffWriter(tmp_path / "previewed.tif", new=True) as file:
        for page, kind in ((image, 0), (image.reduce(2), 1)):
            page.save(file, "TIFF", tiffinfo={254: kind})
            file.newFrame()
    image.save(tmp_path / "phone.jpg", "MPO", save_all=True, append_images=[image])
    assert read_bags(tmp_path, labelled=False).n_instances == 2
    description = "ImageJ=1.54\nimages=2\nchannels=2\n"
    image.save(tmp_path / "stains.tif", save_all=True, append_images=[image], description=description)
    with pytest.raises(MilrunError, match=r"stains\.tif are 2 channels"):
        read_bags(tmp_path, labelled=False)


def test_a_transparent_image_lies_on_white(tmp_path):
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
