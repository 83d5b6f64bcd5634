from contextlib import closing

import pytest

from clineval.app.workspace import Workspace
from tests.app.client import Client


@pytest.fixture
def app(tmp_path):
    (root := tmp_path / "private to the page").mkdir()
    with closing(Workspace(root)) as workspace:
        client = Client(workspace)
        client.set_option("replicates", "100")
        yield client
