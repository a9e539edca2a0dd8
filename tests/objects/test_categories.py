import pytest

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.core.vocabulary import ordered_categories
from hoc_pipeline.objects.categories import BUILT_IN, read_category
from hoc_pipeline.objects.discovery import generated_names
from hoc_pipeline.objects.params import ObjectParams
from hoc_pipeline.pictures.drawing import category_color


def test_the_papers_categories_keep_their_places():
    assert ordered_categories(["jar", "stem", "bowl", "box", "jar", "nonstem", "amphora"]) == (
        *("box", "nonstem", "stem", "amphora", "bowl", "jar"),
    )


def test_any_name_has_a_colour_of_its_own():
    names = [*BUILT_IN, "person", "other", "jar", "tin", "th\u00e9i\u00e8re"]
    assert len({category_color(name) for name in names}) == len(names)


def test_any_folder_of_meshes_is_a_category_and_its_settings_are_among_their_files(inputs):
    inputs.add("Jam Jar/a.stl", "x"), inputs.add("Jam Jar/b/b.stl", "x"), inputs.add("notes/old/todo.txt", "x")
    settings = inputs.add("Jam Jar/Category.yml", "symmetry: any")
    found = inputs.find()
    assert {name: files.category for name, files in found.items()} == {"a": "jam jar", "b": "jam jar"}
    assert all(settings in files.files and not files.problems for files in found.values())


@pytest.mark.parametrize(
    "height", ["8 to 20 cm", "8-20cm", "8 \u2013 20 CM", "[0.08, 0.2]", "[8 cm, 200 mm]", "8e-2 - 0.2", "80 mm, 20 cm"]
)
def test_a_height_range_reads_the_same_however_it_is_typed(inputs, height):
    category = read_category("jar", inputs.add("category.yaml", f"\ufeffheight: {height}\r\nlike: Bottle\r\n"))
    assert category.usual_heights_m == pytest.approx((0.08, 0.2))
    assert (category.name, category.form) == ("jar", "bottle")


@pytest.mark.parametrize("line", ["height: 12 cm", "height: [8, 20]", "height: 20 to 8 cm", "like: jug", "solid: ball"])
def test_a_wrong_category_setting_is_named(inputs, line):
    with pytest.raises(HocError, match=rf"category\.yaml: {line.split(':')[0]}"):
        read_category("jar", inputs.add("category.yaml", line))


def test_only_listed_categories_are_generated_and_a_misspelt_one_is_refused():
    listed = ObjectParams(categories=["Bowl", "jar", "box"]).categories
    assert generated_names(1, listed, own={"jar"}) == {"gen_box_00": "box", "gen_bowl_00": "bowl"}
    with pytest.raises(HocError, match=r"objects\.categories: jar is not built in"):
        generated_names(1, listed)
