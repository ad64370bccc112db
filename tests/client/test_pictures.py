"""What %show draws, read back from the pixels, and how pictures and notices reach a client."""

import base64
import io

import numpy as np
import pytest
from PIL import Image

from tests.client.harness import Kernel

BLUE, ORANGE = (0x2B, 0x87, 0xDB), (0xE8, 0x86, 0x1A)
LEGEND_DOTS = 50


@pytest.fixture(scope="module")
def plotter(tmp_path_factory):
    with Kernel(tmp_path_factory.mktemp("pictures")) as running:
        yield running


def pictures(result):
    files = (shown["data"].get("image/png") for shown in result.displays)
    return [Image.open(io.BytesIO(base64.b64decode(file))) for file in files if file]


def places(result, colour):
    """The x and the height of each dot of this colour under the legend, as shares of the whole."""
    (picture,) = pictures(result)
    dots = np.asarray(picture.convert("RGBA"))[LEGEND_DOTS:]
    rows, columns = np.nonzero((abs(dots[..., :3].astype(int) - colour) < 9).all(axis=2))
    return columns / dots.shape[1], 1 - rows / dots.shape[0]


def slope(result, colour):
    return np.corrcoef(*places(result, colour))[0, 1]


def test_a_picture_follows_its_values_and_has_two_dots_to_a_pixel(plotter):
    result = plotter.ok("%array int ramp[1000] = i\nramp")
    (picture,) = pictures(result)
    size = result.displays[-1]["metadata"]["image/png"]
    assert picture.size == (2 * size["width"], 2 * size["height"])
    assert "sum 499500" in result.value


def test_lines_are_overlaid_and_each_array_has_its_figures(plotter):
    result = plotter.ok("%array int up[900] = i\n%array int down[900] = -i\n%show up down")
    assert slope(result, BLUE) > 0.99
    assert slope(result, ORANGE) < -0.99
    assert "sum 404550" in result.text
    assert "sum -404550" in result.text


def test_a_line_does_not_hide_its_equal(plotter):
    result = plotter.ok("%array int same[900] = i\n%show same, same")
    assert min(len(places(result, colour)[0]) for colour in (BLUE, ORANGE)) > 1000


def test_histograms_share_their_axis(plotter):
    result = plotter.ok(
        "%array float low[5000] = randu()\n%array float high[5000] = 9 + randu()\n"
        "%show low high --plot hist"
    )
    assert places(result, BLUE)[0].max() < 0.25
    assert places(result, ORANGE)[0].min() > 0.75


@pytest.mark.parametrize(
    "cell",
    [
        "%array int a[50000] = i * 7 % 1000\n%array int b[50000] = -a[i]\n%show a b",
        "%array int a[300][2] = j ? -i : i\n%show a",
        "%array int a[2][300] = i ? -j : j\n%show a",
        "%array float2 a[300] = make_float2(i, -i)\n%show a",
    ],
)
def test_a_scatter_plot_pairs_elements(plotter, cell):
    result = plotter.ok(f"{cell} --plot scatter")
    assert slope(result, BLUE) < -0.99
    assert ("shows 4096 of 50000 pairs" in result.text) == ("50000" in cell)


def test_a_sample_does_not_keep_time_with_a_pattern(plotter):
    result = plotter.ok("%array int odd[8192][2] = j ? i % 2 : i\n%show odd --plot scatter")
    assert 0.4 < (places(result, BLUE)[1] > 0.5).mean() < 0.6


def test_bars_stand_side_by_side_and_may_hang_down(plotter):
    result = plotter.ok("%array int one[1] = 3\n%array int two[1] = -1\n%show one two --plot bar")
    (left, above), (right, below) = places(result, BLUE), places(result, ORANGE)
    assert left.max() < right.min()
    assert below.max() < above.min()
    assert len(above) / len(below) == pytest.approx(3, rel=0.05)


def test_matrices_get_a_picture_each(plotter):
    assert len(pictures(plotter.ok("%array int m[4][4] = i * j\n%show m m[1:]"))) == 2


def test_a_notice_is_in_neither_stream(tmp_path):
    with Kernel(tmp_path, env={"ICUDA_DEVICE": "auto"}) as kernel:
        result = kernel.ok("__global__ void k() {}\nk<<<1, 1>>>();")
    if "CPU device's times" not in result.text:
        pytest.skip("this machine has a GPU")
    assert "no NVIDIA GPU" in result.text
    assert "GPU" not in result.stdout + result.stderr
