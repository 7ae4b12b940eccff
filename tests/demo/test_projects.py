from reviewapp.demo.projects import FRESH, make_demo
from reviewapp.domain import no_progress


def test_each_of_the_first_ten_pairs_agrees_in_some_fields_and_not_in_others(workspace):
    make_demo(workspace, no_progress)
    project = workspace.project(FRESH)
    for _ in range(10):
        task = project.next_task("kim", records=True)
        states = [field.state for field in project.records.compare(task.left, task.right)]
        assert {"same", "different"} <= set(states), task
        project.judge(task, "unsure")
