from tests.manual import code_blocks


def test_the_python_example_trains_a_fairer_predictor_and_scores_later_rows(tmp_path, monkeypatch):
    ((_, example),), names = code_blocks("docs/methods-training.md", "python"), {}
    monkeypatch.chdir(tmp_path)
    exec(example, names)
    assert names["unfairness"]["change"]["high"] < 0
    assert names["predictions"].columns.tolist() == ["donor_id", "score", "decision"]
    assert len(names["predictions"]) == names["check"]["rows"] == len(names["later"])
