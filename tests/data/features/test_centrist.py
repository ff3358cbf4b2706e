import numpy as np
import pytest
from PIL import Image
from sklearn.decomposition import PCA

from milrun.data.features import centrist
from milrun.data.features.images import ImageFeatures
from milrun.errors import MilrunError


@pytest.fixture
def grey():
    return np.random.default_rng(0).integers(0, 100, (256, 256), dtype=np.uint8)


def describe_image(path):
    return ImageFeatures(featuriser="centrist").transform([path])[0]


def described(pixels, path):
    Image.fromarray(pixels).save(path)
    return describe_image(path)


def test_the_code_of_a_worked_patch():
    assert centrist.census_transform(np.array([[32, 64, 96]] * 3)).tolist() == [[0b11010110]]


def test_the_descriptor_agrees_with_a_loop_over_pixels(grey, tmp_path):
    pixels, counts = grey[:20, :31] // 10, np.zeros(256)
    for row, column in np.ndindex(18, 29):
        patch = pixels[row : row + 3, column : column + 3].ravel()
        counts[int("".join(str(int(patch[4] >= value)) for value in np.delete(patch, 4)), 2)] += 1
    centred = counts[1:255] - counts[1:255].mean()
    np.testing.assert_allclose(described(pixels, tmp_path / "a.png"), centred / np.linalg.norm(centred))


def test_a_flat_image_gives_zeros(tmp_path):
    assert described(np.full((9, 9, 3), 7, dtype=np.uint8), tmp_path / "a.png").tolist() == [0] * 254


def test_brightness_and_bit_depth_change_nothing(grey, tmp_path):
    plain = described(grey, tmp_path / "a.png")
    assert np.array_equal(described(grey * 2 + 9, tmp_path / "b.png"), plain)
    assert np.array_equal(described(grey.astype(np.uint16) ** 2 + 300, tmp_path / "c.png"), plain)


def test_a_photograph_is_turned_upright(grey, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(grey)).save(tmp_path / "turned.png", exif=exif)
    assert np.array_equal(describe_image(tmp_path / "turned.png"), described(grey, tmp_path / "a.png"))


def test_bad_images_are_named(grey, tmp_path):
    Image.fromarray(grey).save(tmp_path / "cut.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "cut.jpg").read_bytes()[:2000])
    (tmp_path / "text.jpg").write_text("no image")
    Image.fromarray(grey[:2]).save(tmp_path / "thin.png")
    for name in ("cut.jpg", "text.jpg", "thin.png", "absent.png"):
        with pytest.raises(MilrunError, match=name):
            describe_image(tmp_path / name)


@pytest.mark.parametrize(
    ("block", "shrink", "top", "left"),
    [
        (0, 1, 0, 0),
        (7, 1, 64, 192),
        (16, 1, 32, 32),
        (24, 1, 160, 160),
        (26, 2, 0, 64),
        (29, 2, 32, 32),
        (30, 4, 0, 0),
    ],
)
def test_pyramid_blocks_are_crops_of_the_shrunken_image(grey, block, shrink, top, left):
    side = 256 // shrink
    small = np.floor(grey.reshape(side, shrink, side, shrink).mean(axis=(1, 3)) + 0.5)
    crop = small[top : top + 64, left : left + 64]
    counts, moments = centrist.pyramid_blocks(grey)
    assert counts.shape == (31, 254)
    assert np.array_equal(counts[block], centrist.count_codes(centrist.census_transform(crop)))
    np.testing.assert_allclose(moments[block], [crop.mean() / 255, crop.std() / 255])


def test_the_projection_agrees_with_scikit_learn():
    histograms = np.random.default_rng(0).normal(1, 0.95 ** np.arange(254), (100, 31, 254)).astype(np.float32)
    training = np.arange(10, 90)
    ours = centrist.project_blocks(histograms, *centrist.principal_axes(histograms, training))
    pca = PCA(40, svd_solver="full").fit(histograms[training].reshape(-1, 254).astype(float))
    np.testing.assert_allclose(ours.reshape(-1, 40), pca.transform(histograms.reshape(-1, 254)), atol=2e-3)
