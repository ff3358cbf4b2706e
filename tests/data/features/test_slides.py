import numpy as np
import pytest
from PIL import Image

from milrun import read_bags
from milrun.data import disk_bags
from milrun.data.features import slide_tiles
from milrun.data.features.slides import Slide, find_slides
from milrun.errors import MilrunError
from tests.data.features.pyramids import BLUE, GLASS, PINK, needs_slides, save_pyramid

needs_slides()
pytestmark = pytest.mark.usefixtures("empty_cache")

TISSUE, MARK = (51200, 30720, 53248, 32256), (52224, 31232, 52736, 31744)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """2.5 billion pixels at 40x, with 4 x 3 tiles of tissue."""
    return save_pyramid(tmp_path_factory.mktemp("slides") / "large.tif", (61440, 40960), TISSUE, MARK)


def lightness(data, bag=0):
    return np.asarray(data.bags[bag])[:, data.feature_names.index("lightness_percentile_50")] * 255


def test_only_the_tissue_is_cut_and_the_mark_is_in_its_tile(large):
    data = read_bags(large, labelled=False, tile=256)
    corners = [[x, y] for y in range(30720, 32256, 512) for x in range(51200, 53248, 512)]
    assert data.positions[0].tolist() == corners
    assert (data.position_unit, data.patch_sizes.tolist()) == ("pixel", [512])
    expected = [np.mean(BLUE if corner == list(MARK[:2]) else PINK) for corner in corners]
    np.testing.assert_allclose(lightness(data), expected, atol=0.01)
    assert "0.5 micrometres per pixel" in data.details["Features"]


@pytest.mark.parametrize(("unit", "scale"), [("pixel", 1), ("micrometre", 0.25)])
def test_a_patch_is_found_in_the_slide_and_in_its_overview(large, unit, scale):
    with Slide(large) as slide:
        (box,) = slide.boxes(np.array([MARK[:2]]) * scale, 512 * scale, unit)
        overview = slide.overview(960)
        assert (tuple(box), overview.size) == (MARK, (960, 640))
        assert slide.picture(box, 64).getcolors() == [(64 * 64, BLUE)]
        inside = overview.crop(tuple(box * overview.width // slide.size[0]))
        assert (inside.getcolors(), overview.getpixel((0, 0))) == ([(64, BLUE)], GLASS)


def test_patches_that_cannot_be_placed_are_refused(tmp_path):
    with Slide(save_pyramid(tmp_path / "a.tif", (2048, 2048), None, mpp=None, shrinks=(1, 4))) as slide:
        for arguments, message in [
            (([[0, 0]], None, None), "--patch-size"),
            (([[0, 0]], np.nan, "pixel"), "--patch-size"),
            (([[0, 0]], 128, "micrometre"), "states no scale"),
            (([[0, 0], [0, 2048]], 128, "pixel"), "1 of the 2 patches lie outside"),
        ]:
            with pytest.raises(MilrunError, match=message):
                slide.boxes(*arguments)


def test_slides_of_any_scanner_are_cut_at_one_scale(tmp_path):
    for name, mpp, side in (("40x", 0.25, 1024), ("20x", 0.5, 512), ("unstated", None, 1024)):
        path = tmp_path / "slides" / f"{name}.tif"
        save_pyramid(path, (2048, 2048), (0, 0, side, side), mpp=mpp, shrinks=(1, 4))
    with pytest.raises(MilrunError, match=r"unstated\.tif states no scale.*--scanned-mpp"):
        read_bags(tmp_path / "slides", labelled=False, tile=128)
    data = read_bags(tmp_path / "slides", labelled=False, tile=128, scanned_mpp=0.25)
    assert dict(zip(data.bag_ids, data.patch_sizes, strict=True)) == {"20x": 128, "40x": 256, "unstated": 256}
    assert [len(bag) for bag in data.bags] == [16, 16, 16]
    with pytest.raises(MilrunError, match=r"20x\.tif .* too coarse.*--mpp '?0\.5"):
        read_bags(tmp_path / "slides", labelled=False, tile=128, scanned_mpp=0.25, mpp=0.25)


def test_new_slides_are_cut_at_the_scale_of_the_training_slides(large):
    extractor = read_bags(large, labelled=False, tile=256, mpp=1).extractor
    assert read_bags(large, labelled=False, tile=256, extractor=extractor).patch_sizes.tolist() == [1024]
    with pytest.raises(MilrunError, match="trained on tiles of 256 pixels at 1 micrometres"):
        read_bags(large, labelled=False, tile=256, mpp=0.5, extractor=extractor)


def test_an_interrupted_slide_is_resumed_and_a_finished_one_stays_on_disk(large, monkeypatch):
    monkeypatch.setattr(slide_tiles, "_TILES_IN_PART", 5)
    monkeypatch.setattr(disk_bags, "MOST_SMALL_INSTANCES", 10)
    picture, read = Slide.picture, []

    def failing_once(slide, box, side):
        read.append(box)
        if len(read) == 7:
            raise KeyboardInterrupt
        return picture(slide, box, side)

    monkeypatch.setattr(Slide, "picture", failing_once)
    with pytest.raises(KeyboardInterrupt):
        read_bags(large, labelled=False, tile=256)
    for _ in range(2):
        data = read_bags(large, labelled=False, tile=256)
        assert (len(read), lightness(data).argmin()) == (7 + (12 - 5), 6)
    assert disk_bags.on_disk(data.bags)
    monkeypatch.setenv("MILRUN_CACHE", str(large))  # where nothing can be written
    np.testing.assert_array_equal(read_bags(large, labelled=False, tile=256).bags[0], data.bags[0])


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif"])
def test_an_image_too_large_to_decode_is_read_by_regions(suffix, tmp_path, monkeypatch):
    image = Image.new("RGB", (640, 384), GLASS)
    image.paste(PINK, (256, 128, 512, 256))
    image.paste(BLUE, (384, 128, 512, 256))
    image.save(path := tmp_path / f"large.{suffix}")
    ordinary = read_bags(path, labelled=False, tile=128, embed="colour-centrist")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100_000)
    data = read_bags(path, labelled=False, tile=128)
    assert data.positions[0].tolist() == [[256, 128], [384, 128]]
    np.testing.assert_allclose(lightness(data), [np.mean(PINK), np.mean(BLUE)], atol=2)
    for_model = read_bags(path, labelled=False, tile=128, extractor=ordinary.extractor)
    np.testing.assert_allclose(lightness(for_model), lightness(ordinary), atol=1)
    with pytest.raises(MilrunError, match="--tile"):
        read_bags(path, labelled=False)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(MilrunError, match=rf"large\.{suffix}"):
        read_bags(path, labelled=False, tile=128)


def test_a_blank_slide_is_named(tmp_path):
    with pytest.raises(MilrunError, match=r"No tissue was found in .*blank\.tif"):
        read_bags(save_pyramid(tmp_path / "blank.tif", (2048, 2048), None), labelled=False, tile=256)


def test_a_slide_is_found_by_its_bags_id(tmp_path):
    for name in ("a/x.1.svs", "masks/x.1.png", "a/y.svs", "b/y.ndpi"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    found = find_slides(tmp_path, ["x.1", "b/y", "y.svs"])
    assert list(found.values()) == [tmp_path / "a/x.1.svs", tmp_path / "b/y.ndpi", tmp_path / "a/y.svs"]
    for bag_id, message in (("y", "could each be the slide y"), ("z", "no slide for z")):
        with pytest.raises(MilrunError, match=message):
            find_slides(tmp_path, [bag_id])


def test_real_slides_give_their_tissue(mirror):
    folder = mirror / "real" / "slide_files"
    with pytest.raises(MilrunError, match=r"tcga.*states no scale"):
        read_bags(folder, labelled=False, tile=256)
    data = read_bags(folder, labelled=False, tile=256, scanned_mpp=0.25)
    assert data.patch_sizes.tolist() == [256, 512]
    for bag, path in enumerate(sorted(folder.iterdir())):
        with Slide(path) as slide:
            shown = np.asarray(slide.overview(max(slide.size) // 8).convert("HSV"))[..., 1] > 50
            covered = np.zeros_like(shown)
            for left, top, right, bottom in (
                slide.boxes(data.positions[bag], data.patch_sizes[bag], "pixel") // 8
            ):
                covered[top:bottom, left:right] = True
        assert covered[shown].mean() > 0.98
        assert covered.mean() < 0.8


@pytest.mark.parametrize("damage", ["cut", "empty", "overwritten"])
def test_a_damaged_slide_is_named(damage, mirror, tmp_path):
    content = (mirror / "real/slide_files/cmu-1-small-region.svs").read_bytes()
    damaged = {
        "cut": content[:900_000],
        "empty": b"",
        "overwritten": content[:500_000] + bytes(99_000) + content[599_000:],
    }
    (tmp_path / "bad.svs").write_bytes(damaged[damage])
    with pytest.raises(MilrunError, match=r"bad\.svs is damaged"):
        read_bags(tmp_path / "bad.svs", labelled=False, tile=256)
