import pytest


@pytest.fixture
def outside(root):
    """The folder that holds Melian's home, as ~ usually does."""
    return root.parent.resolve()


@pytest.fixture
def workspace(unstarted):
    return unstarted.home.workspace.resolve()
