import io
import json
import re
import shlex
import shutil

import numpy as np
import pyarrow as pa
import pytest
from click.testing import CliRunner
from PIL import Image

from hoc_pipeline import open_dataset
from hoc_pipeline.cli.building import init
from hoc_pipeline.evaluation.real.scoring import evaluate_set
from hoc_pipeline.formats.choc.importer import import_choc
from hoc_pipeline.formats.export import export
from hoc_pipeline.report.credits import credit_files
from hoc_pipeline.report.gallery import MAX_FRAMES, varied_rows
from hoc_pipeline.report.page import Sources, write_report
from hoc_pipeline.settings.params import affects_outputs, flattened, read_params
from hoc_pipeline.setup.init import init_workspace
from hoc_pipeline.storage.files import read_json, write_json
from hoc_pipeline.storage.workspace import Workspace
from tests.evaluation.real.painted import ColourReader, write_desk
from tests.formats.choc_release import Shot, write_frames, write_objects
from tests.workspaces import HOSTILE, PHOTO, build, hoc, set_params, stale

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
        *("Where it fails", "Scores", "Gallery", "Distributions", "Backgrounds", "Objects and grasps"),
        *("Checks", "Training", "Data card"),
    ]
    assert page.evaluate("[...document.querySelectorAll('nav a')].every(link => document.querySelector(link.hash))")
    assert HOSTILE in page.locator("#objects h4").all_inner_texts()
    assert page.locator("[onerror]").count() == 0
    assert page.locator("#distributions .chart").count() >= 10
    assert page.locator("#backgrounds img").count() == 4
    assert page.locator(".passed").count() > 20 and page.locator(".failed").count() == 0
    mean = json.loads(built.metrics_file.read_text())["sensor"]["exact"]["umeyama"]["mean"]
    assert page.locator(".headline .total td span").all_inner_texts() == [f"{value:.1f}" for value in mean.values()]
    assert "not scored on a real set" in page.inner_text("#verdict") and "took 2 steps" in page.inner_text("#advice")
    assert json.loads(built.headline_file.read_text())["test"]["iou50"] == pytest.approx(mean["iou50"], abs=0.01)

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
        page.check(f"#controls input[name={layer}]")
    assert showing() == ["sensor", "masks", "nocs", "box"]


def test_the_viewer_works_by_keyboard_and_on_a_phone(built, visit):
    page = visit(built.path("report") / "index.html")
    page.set_viewport_size({"width": 390, "height": 800})
    ids = page.locator("#shots .shot:visible code").all_text_contents()
    page.locator("#shots .shot").first.focus()
    for key, shown in (("Enter", ids[0]), ("ArrowRight", ids[1]), ("ArrowLeft", ids[0]), ("ArrowLeft", ids[-1])):
        page.keyboard.press(key)
        assert page.inner_text("#viewer code") == shown
    page.check("#viewer input[name=masks]")
    assert page.is_visible("#stage .masks") and page.is_checked("#controls input[name=masks]")
    page.click("#larger")
    assert page.locator("#stage .shot").bounding_box()["width"] > 2 * 390
    page.click("#close")
    page.wait_for_function("id => document.activeElement.querySelector('code')?.textContent === id", arg=ids[-1])
    assert not page.is_visible("#viewer")


def test_the_dark_theme_follows_the_system(built, visit):
    page, lightness = visit(built.path("report") / "index.html"), {}
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        lightness[scheme] = np.mean(Image.open(io.BytesIO(page.screenshot())).convert("L"))
    assert lightness["dark"] < 60 and lightness["light"] > 200


def sources_of(workspace, **others):
    params = {key: value for key, value in flattened(read_params(workspace)).items() if affects_outputs(key)}
    return Sources(workspace, params, **others)


def test_the_same_workspace_gives_the_same_page_anywhere(built, workspace, tmp_path):
    write_report(sources_of(workspace), tmp_path / "again/index.html")
    assert (tmp_path / "again/index.html").read_bytes() == (built.path("report") / "index.html").read_bytes()


def test_the_rebuild_command_gives_the_same_params(built, visit, tmp_path, monkeypatch):
    command = visit(built.path("report") / "index.html").locator("#card pre").first.inner_text()
    monkeypatch.chdir(tmp_path)
    CliRunner().invoke(init, shlex.split(command.replace("\\\n", ""))[2:], catch_exceptions=False)
    assert sources_of(Workspace(tmp_path / "rebuilt")).params == sources_of(built).params


def test_real_frames_come_first_and_each_count_leads_to_its_frames(built, visit, tmp_path):
    evaluate_set(ColourReader(), write_desk(tmp_path / "desk", category=HOSTILE), tmp_path / "scores")
    (tmp_path / "inputs/real/desk").mkdir(parents=True)
    (tmp_path / "inputs/real/desk/LICENSE").write_text(f"By {HOSTILE}")
    others = {"real_scores": {HOSTILE: tmp_path / "scores"}, "credits": credit_files(tmp_path / "inputs")}
    write_report(sources_of(built, **others), tmp_path / "index.html")
    page = visit(tmp_path / "index.html")
    assert "On real frames it finds 1 of 3 containers" in page.inner_text("#verdict")
    assert page.locator("#counts th a").all_inner_texts() == [f"real: {HOSTILE}", "test split"]
    assert HOSTILE in page.inner_text("#advice") and f"By {HOSTILE}" in page.inner_text("#card")
    assert page.locator("[onerror]").count() == 0

    failures = page.locator("#real-0-failures")
    for kind, frames in (("false", ["0002", "0003"]), ("wrong_category", ["0001"])):
        failures.locator(f"button[data-factor=category][data-kind={kind}]").click()
        assert sorted(failures.locator(".example:visible code").all_text_contents()) == frames
        assert sorted(re.findall(r"\d+", failures.locator(".frames").inner_text())) == frames


@pytest.mark.slow
def test_a_dataset_has_a_page_without_its_stale_model(workspace, visit, tmp_path):
    set_params(workspace, {"train.steps": 3})
    hoc(workspace, "preview", tmp_path / "dataset.html")
    page = visit(tmp_path / "dataset.html")
    assert "Train and score a model" in page.inner_text("#advice") and page.is_visible("#gallery")
    assert not page.is_visible("#scores") and not page.is_visible("#training")


@pytest.mark.slow
def test_a_build_is_set_beside_the_last_one_with_other_scores(workspace, visit):
    history = read_json(workspace.path("report") / "builds.json")
    history[0]["headline"]["test"]["recall"] = 77.0
    write_json(workspace.path("report") / "builds.json", history)
    for channels in (32, 64):  # which changes no score
        set_params(workspace, {"train.rcnn_channels": channels})
        build(workspace, "report")
    page = visit(workspace.path("report") / "index.html")
    assert "previous build found 77%" in page.inner_text("#verdict") and not stale(workspace)
    assert "train.rcnn_channels went from 256 to 64" in page.inner_text("#since")


def test_imported_frames_are_trained_on_scored_reported_and_exported(visit, tmp_path):
    write_objects(tmp_path / "release", [{}, {}, {}])
    write_frames(tmp_path / "release", [Shot(), Shot(grasp=None), Shot(object=2)])  # a published test object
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
    assert page.locator("#shots .shot").count() == 3 and page.locator("#scores").is_visible()
    assert "Skin tone" not in page.locator("#distributions").inner_text()
    assert "no 3D models" in export(workspace, "bop", tmp_path / "bop")["notes"][0]


def test_the_gallery_of_a_large_dataset_covers_every_filter():
    category, grasp, background, copy = np.indices((3, 7, 30, 20)).reshape(4, -1)
    columns = {"category": category, "grasp": grasp, "background": background, "object": 20 * category + copy}
    manifest = pa.table({name: values.astype(str) for name, values in columns.items()})
    rows = varied_rows(manifest, seed=0)
    assert len(set(rows)) == MAX_FRAMES
    assert len(set(background[rows])) == 30 and len(set(zip(category[rows], grasp[rows], strict=True))) == 21
