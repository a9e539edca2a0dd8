import numpy as np
import pytest
import trimesh

from hoc_pipeline.geometry.mesh import merged_triangles
from hoc_pipeline.objects.discovery import find_objects
from hoc_pipeline.objects.generate import generate_container
from hoc_pipeline.objects.intake import read_container
from hoc_pipeline.rendering.mesh_import import convert_with_blender


class Inputs:
    """An `inputs/objects` folder to fill."""

    def __init__(self, root):
        self.root = root

    def add(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, trimesh.Trimesh):
            content = content.export(file_type=path.suffix[1:].lower())
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def find(self):
        return find_objects(self.root)

    def read(self, name=None, seed=0):
        found = self.find()
        return read_container(found[name or next(iter(found))], seed, convert_with_blender)


@pytest.fixture
def inputs(tmp_path):
    return Inputs(tmp_path / "objects")


@pytest.fixture(scope="session")
def generated_mesh():
    """The bare shape of a generated container, turned by a (3, 3) rotation."""

    def make(name, turn=None):
        vertices, faces = merged_triangles(generate_container(name, name.split("_")[1], 0).parts)
        return trimesh.Trimesh(vertices @ (np.eye(3) if turn is None else turn).T, faces)

    return make


@pytest.fixture
def box():
    """10 x 4 x 20 cm, standing on z = 0."""
    return trimesh.creation.box(bounds=[(-0.05, -0.02, 0), (0.05, 0.02, 0.2)])
