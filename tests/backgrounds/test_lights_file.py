import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hoc_pipeline.backgrounds.light_rig import Light, LightRig, as_vector, load_light_rig, save_light_rig
from hoc_pipeline.backgrounds.lights_file import GivenLights, read_lights_file, write_lights_file
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.geometry.pose import normalized

SUN = "{type: sun, strength: 2, direction: [0, 2, 0]}"
triples = st.tuples(*[st.floats(-5, 5)] * 3)
lights = st.builds(
    Light,
    kind=st.sampled_from(["sun", "point", "spot", "area"]),
    color=st.tuples(*[st.floats(0, 2)] * 3),
    strength=st.floats(0, 1e4),
    direction=triples.filter(lambda v: np.linalg.norm(v) > 0.1).map(lambda v: as_vector(normalized(np.array(v)))),
    position_m=triples,
    angle_deg=st.floats(1, 180),
    size_m=st.tuples(*[st.floats(0.01, 3)] * 2),
    blend=st.floats(0, 1),
)


def read(tmp_path, text):
    (tmp_path / "lights.yaml").write_text(text)
    return read_lights_file(tmp_path / "lights.yaml")


def test_the_short_forms(tmp_path):
    text = """
lights:
  - {type: SPOT, strength: 4e1, color: "#ff8000", position_m: [0, -2, 1], target_m: [0, 1, 5]}
  - {type: area, strength: 9, color: 0.5, position_m: [1, 0, 0], direction: [-3, 0, 0], size_m: 0.7}
ambient: 0
"""
    given_lights = read(tmp_path, text)
    spot, area = given_lights.lights
    assert (spot.kind, spot.strength, spot.angle_deg) == ("spot", 40, 45)
    assert spot.direction == pytest.approx((0, 0.6, 0.8)) and spot.color == pytest.approx((1, 0.216, 0), abs=1e-3)
    assert (area.direction, area.size_m, area.angle_deg, area.color) == ((-1, 0, 0), (0.7, 0.7), 180, (0.5, 0.5, 0.5))
    assert given_lights.ambient == (0, 0, 0) and given_lights.grain is None


def test_a_bare_list_and_an_empty_file(tmp_path):
    assert read(tmp_path, f"- {SUN}").lights == (Light("sun", (1, 1, 1), 2, (0, 1, 0)),)
    assert read(tmp_path, "# nothing yet\n") == GivenLights()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("- {type: torch, strength: 1}", "'sun', 'point', 'spot' or 'area'"),
        ("- {type: sun, strength: 1}", "direction is missing"),
        ("- {type: sun, strength: 1, direction: [0, 0, 0]}", "points nowhere"),
        ("- {type: sun, strength: 1, direction: [0, 1, 0], position_m: [0, 0, 0]}", "position_m does not apply"),
        ("- {type: sun, strength: 1, direction: [0,5, 1, 0]}", "three numbers"),
        ("- {type: sun, strength: -1, direction: [0, 1, 0]}", "strength"),
        ("- {type: sun, strength: .nan, direction: [0, 1, 0]}", "strength"),
        ("- {type: sun, strength: true, direction: [0, 1, 0]}", "strength"),
        ("- {type: sun, strength: 1, direction: [0, 1, 0], colour: 1}", "colour: unknown key"),
        ("- {type: point, strength: 1, position_m: [0, -1500, 800]}", "position_m.1"),
        ("- {type: point, strength: 1, position_m: [0, 0, 0], color: [255, 240, 200]}", "#rrggbb"),
        ("- type: point\n  strength: 1\n  position_m: [0, 0, 0]\n  color: #ffeedd", "in quotes"),
        ("- {type: spot, strength: 1, position_m: [0, 0, 0], direction: [0, 0, 1], target_m: [0, 1, 1]}", "not both"),
        ("- {type: area, strength: 1, position_m: [0, 0, 0], direction: [0, 0, 1], size_m: 0}", "above 0"),
        ("lights: []", "at least 1"),
        ("a lamp on the left", "a list of lights"),
        ("lights: [", "not valid YAML"),
    ],
)
def test_mistakes_are_named(tmp_path, text, message):
    with pytest.raises(HocError, match=r"lights\.yaml") as error:
        read(tmp_path, text)
    assert message in str(error.value)


def test_every_wrong_light_is_reported_at_once(tmp_path):
    with pytest.raises(HocError, match=r"(?s)lights\.0.*lights\.2"):
        read(tmp_path, f"- {{type: sun, strength: 1}}\n- {SUN}\n- {{type: point, strength: 1}}")


@given(light=lights)
def test_written_and_stored_lights_read_back(tmp_path_factory, light):
    folder = tmp_path_factory.mktemp("lights")
    write_lights_file([light], folder / "lights.yaml")
    back = read_lights_file(folder / "lights.yaml")
    assert back.lights[0].kind == light.kind
    aimed, placed = (
        ["direction", "angle_deg"] * (light.kind != "point"),
        ["position_m", "size_m"] * (light.kind != "sun"),
    )
    for key in ["color", "strength", *aimed, *placed, *["blend"] * (light.kind == "spot")]:
        assert getattr(back.lights[0], key) == pytest.approx(getattr(light, key), abs=1e-5)

    rig = LightRig((light,), (0.1, 0.2, 0.3), False, 0.4, 0.01)
    save_light_rig(rig, folder)
    assert load_light_rig(folder) == rig
