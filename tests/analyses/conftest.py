import pytest
from toy import reversals, train


@pytest.fixture(scope="session")
def seeds(tmp_path_factory):
    """A group that has kept steps 3 and 6."""
    out = tmp_path_factory.mktemp("seeds") / "group"
    return train(reversals(100), seeds=[4, 7], steps=6, save_every=3, keep="all", metric="loss", lr=0.02, out=out)
