"""An answer costs the database no more in a project that has many labels already."""

import numpy as np
import pytest
from sqlalchemy import event

from reviewapp.demo.people import invent_people


@pytest.mark.parametrize("settings", [{}, {"reviews_per_pair": 2}, {"known_share": 0.3}])
def test_no_query_of_an_answer_reads_all_the_labels(workspace, settings):
    people, steps = invent_people(1500, seed=1, flat=True), []
    project = workspace.create_project("p", records=people, hide=["entity"], seed=0)
    truth = project.oracle(people[["id", "entity"]])

    def count_steps(connection, *_):
        connection.set_progress_handler(lambda: steps.append(1), 10)

    def usual_steps():
        """The median, since now and then an answer opens a round."""
        counts, task = [], project.next_task("kim")
        for _ in range(9):
            steps.clear()
            task = project.queue.judge_and_next("kim", task.id, "unsure")
            project.queue.position("kim")
            counts.append(len(steps))
        return np.median(counts)

    event.listen(project._store.database.engine, "checkout", count_steps)
    project.answer_from(truth, 100)
    project.configure(**settings)
    at_first = usual_steps()
    project.answer_from(truth, 3000)
    assert 0 < usual_steps() < 2 * at_first
