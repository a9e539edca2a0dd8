import numpy as np
import pytest
import trimesh

from hoc_pipeline.geometry.mesh import Material
from hoc_pipeline.geometry.symmetry import HALF_TURN
from hoc_pipeline.hands.grasp_set import fit_grasps
from hoc_pipeline.objects.container import Container
from hoc_pipeline.objects.generate import generate_container
from hoc_pipeline.objects.shading import shaded_part


@pytest.fixture(scope="session")
def container_of():
    """Makes a container of a trimesh, which is moved to the canonical origin."""

    def make(mesh: trimesh.Trimesh, category="box", symmetry_deg=HALF_TURN):
        part = shaded_part(mesh.vertices - mesh.bounds.mean(axis=0), mesh.faces, Material())
        return Container("test", category, (part,), mesh.extents, symmetry_deg, False, False, "mesh", np.eye(4))

    return make


@pytest.fixture(scope="session")
def cup():
    return generate_container("gen_nonstem_01", "nonstem", 0)


@pytest.fixture(scope="session")
def cup_grasps(cup):
    return fit_grasps(cup, 0)
