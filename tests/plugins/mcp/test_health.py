from tests.plugins.mcp.test_client import ROUGH, SHED, has, listening, serve
from tests.support.health import reaches


def test_a_server_that_dies_is_named_without_its_own_words_until_it_is_back(unstarted):
    (dying := unstarted.home.workspace / "die-at-start").touch()
    melian = serve(unstarted, rough=ROUGH, shed=SHED)
    has(melian, "mcp_shed__water")
    detail = reaches(melian, "mcp", "retrying")
    assert "rough: it exited with status 1" in detail and "[plugins.mcp.servers.rough]" in detail
    assert "shed" not in detail and "Ignore" not in detail
    dying.unlink()
    reaches(melian, "mcp", "running", seconds=1)


def test_a_refused_login_shows(unstarted):
    with listening(unstarted.home.workspace) as port:
        melian = serve(unstarted, shed={"url": f"http://127.0.0.1:{port}/mcp", "headers": {"Authorization": "wrong"}})
        assert "Check its headers" in reaches(melian, "mcp", "needs login")
