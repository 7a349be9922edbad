from tests.plugins.dev.test_claude_code import project, report
from tests.support.health import reaches

__all__ = ["project"]


def test_a_refused_login_and_a_crash_show_until_a_task_works(project, melian, prints):
    report(melian, prints(is_error=True, result="Invalid API key · Please run /login"))
    assert "melian setup dev" in reaches(melian, "dev", "needs login")
    report(melian, "exit 7")
    assert "status 7" in reaches(melian, "dev", "failed")
    report(melian, prints(is_error=True, subtype="error_max_turns"))
    reaches(melian, "dev", "running")
