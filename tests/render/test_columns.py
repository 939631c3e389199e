import pandas as pd

from projects import latex


def test_a_column_is_a_series_of_its_cells_not_of_its_labels(project):
    project.document(r"Most \val{trial.table.n|max}, in all \val{trial.table.n|sum}.")
    table = pd.DataFrame({"n": [7, 5]}, index=pd.Index([2023, 2024], name="Year"))
    rendering, _ = project.render(trial={"table": table})
    assert "Most 7, in all 12." in latex(rendering)
