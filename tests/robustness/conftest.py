import os
import shutil

import pytest
from robustness.table import furnish, grow
from robustness.world import World


@pytest.fixture(scope="session")
def shared_world(tmp_path_factory):
    return World(tmp_path_factory.mktemp("world").resolve()), {}, {}


@pytest.fixture
def world(shared_world, monkeypatch):
    world, furnished, _ = shared_world
    world.restore(furnished)
    if not furnished:
        shutil.copytree(os.environ["HOME"], world.folder / "home")
        world.root.mkdir()
    monkeypatch.setenv("HOME", str(world.folder / "home"))
    if not furnished:
        furnish(world)
        furnished.update(world.picture())
    return world


@pytest.fixture
def grown(world, shared_world):
    if picture := shared_world[2]:
        world.restore(picture)
    else:
        grow(world)
        picture.update(world.picture())
    return world
