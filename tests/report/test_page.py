import json
import shutil

import numpy as np
import pyarrow as pa
import pytest

from hoc_pipeline import open_dataset
from hoc_pipeline.formats.choc.importer import import_choc
from hoc_pipeline.formats.export import export
from hoc_pipeline.report.gallery import MAX_FRAMES, varied_rows
from hoc_pipeline.report.page import write_report
from hoc_pipeline.setup.init import init_workspace
from tests.formats.choc_release import Shot, write_frames, write_objects
from tests.workspaces import HOSTILE, PHOTO, build

EVERY_IMAGE_LOADED = "[...document.images].every(image => image.complete && image.naturalWidth > 0)"


@pytest.fixture
def visit(browser):
    """Opens a page offline. Any script error, dialog or request for another file fails the test."""
    page, trouble = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: trouble.append(error.message))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda r: r.url.startswith("data:") or r.is_navigation_request() or trouble.append(r.url))

    def open_page(path):
        page.goto(path.as_uri())
        assert page.evaluate(EVERY_IMAGE_LOADED)
        return page

    yield open_page
    page.close()
    assert not trouble


def test_the_page_shows_everything_and_treats_names_as_text(built, visit, tmp_path):
    page = visit(shutil.copy(built.path("report") / "index.html", tmp_path / "alone.html"))
    assert page.locator("h2").all_inner_texts() == [
        *("Gallery", "Distributions", "Backgrounds", "Objects and grasps"),
        *("Checks", "Training", "Evaluation", "Data card"),
    ]
    assert page.evaluate("[...document.querySelectorAll('nav a')].every(link => document.querySelector(link.hash))")
    assert HOSTILE in page.locator("#objects h4").all_inner_texts()
    assert page.locator("[onerror]").count() == 0
    assert page.locator("#distributions .chart").count() == 10
    assert page.locator("#backgrounds img").count() == 4
    assert page.locator(".passed").count() > 20 and page.locator(".failed").count() == 0
    mean = json.loads(built.metrics_file.read_text())["sensor"]["exact"]["umeyama"]["mean"]
    assert page.locator("#headline .total td").all_inner_texts() == [f"{value:.1f}" for value in mean.values()]

    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_the_gallery_filters_and_switches_layers(built, visit):
    page, rows = visit(built.path("report") / "index.html"), open_dataset(built).manifest.to_pylist()
    shots = page.locator("#shots .shot:visible")
    assert shots.count() == 12
    page.click("#more")
    assert shots.count() == len(rows) <= MAX_FRAMES
    wanted = {"category": "box", "background": PHOTO, "grasp": "left_top"}
    for name, value in wanted.items():
        page.select_option(f"select[name={name}]", value)
        rows = [row for row in rows if row[name] == value]
        assert sorted(shots.locator("code").all_text_contents()) == sorted(row["id"] for row in rows)

    def showing():
        return shots.first.locator(".layer:visible").evaluate_all("layers => layers.map(layer => layer.classList[1])")

    assert showing() == []
    for layer in ("depth", "masks", "nocs", "box", "sensor"):
        page.check(f"input[name={layer}]")
    assert showing() == ["sensor", "masks", "nocs", "box"]
    shots.first.click()
    assert page.locator("#viewer code").inner_text() in {row["id"] for row in rows}
    page.keyboard.press("Escape")
    assert not page.locator("#viewer").is_visible()


def test_the_same_workspace_gives_the_same_page_anywhere(built, workspace, tmp_path):
    write_report(workspace, tmp_path / "again")
    assert (tmp_path / "again/index.html").read_bytes() == (built.path("report") / "index.html").read_bytes()


def test_imported_frames_are_trained_on_scored_reported_and_exported(visit, tmp_path):
    write_objects(tmp_path / "release", [{}, {}])
    write_frames(tmp_path / "release", [Shot(), Shot(grasp=None), Shot(object=1)])
    values = {
        "source": "imported",
        "train.steps": 1,
        "train.batch": 2,
        "train.pretrained": "none",
        "cluster.workers": 1,
    }
    workspace = init_workspace(tmp_path / "workspace", values=values)
    import_choc(tmp_path / "release", workspace)
    build(workspace, "report")
    page = visit(workspace.path("report") / "index.html")
    assert page.locator("#shots .shot").count() == 3 and page.locator("#evaluation").is_visible()
    assert "Skin tone" not in page.locator("#distributions").inner_text()
    assert "no 3D models" in export(workspace, "bop", tmp_path / "bop")["notes"][0]


def test_the_gallery_of_a_large_dataset_covers_every_filter():
    category, grasp, background, copy = np.indices((3, 7, 30, 20)).reshape(4, -1)
    columns = {"category": category, "grasp": grasp, "background": background, "object": 20 * category + copy}
    manifest = pa.table({name: values.astype(str) for name, values in columns.items()})
    rows = varied_rows(manifest, seed=0)
    assert len(set(rows)) == MAX_FRAMES
    assert len(set(background[rows])) == 30 and len(set(zip(category[rows], grasp[rows], strict=True))) == 21
