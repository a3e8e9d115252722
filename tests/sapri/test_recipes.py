from pathlib import Path

import pytest

from pipeline.errors import InputError
from sapri.training import DEFAULT, PRESETS, load_recipe, recipe_of


def test_presets_and_the_example():
    assert all(load_recipe(name).members for name in PRESETS)
    assert load_recipe("default") == DEFAULT == recipe_of(["mlp", "rbf", "cascade_correlation"])
    assert load_recipe("published").members[1].settings["centres"] == 165
    example = load_recipe(Path(__file__).parents[2] / "config" / "recipe.toml")
    assert example.names == ("mlp", "knn", "hierarchy", "cascade")
    assert [member.method for member in example.members[2].after] == ["gaussian_bayes", "pnn"]


def test_options():
    assert recipe_of(["mlp", "rbf", "mlp"], "vote").names == ("mlp", "rbf", "mlp_2")
    with pytest.raises(InputError, match="no method 'svm'; choose from mlp"):
        recipe_of(["svm"])
    with pytest.raises(InputError, match=r"neither a file nor a preset \(default"):
        load_recipe("deflaut")


def nested(depth):
    return "members = " + "[{method = 'mlp', after = " * depth + "[]" + "}]" * depth


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("combner = 'vote'", r"unknown key combner \(did you mean combiner"),
        ("combiner = 'dice'", "no combiner 'dice'"),
        ("features = ['colour']", "no feature set 'colour'"),
        ("gate.refuse = 5", "gate: refuse must"),
        ("members = []", "1 to 32 members"),
        ("members = [{method = 'mlp', after = [{method = 'rbf', boot = true}]}]", "unknown key.*boot"),
        ("members = [{method = 'mlp', settings = {hiden = 3}}]", "no setting 'hiden'"),
        ("members = [{method = 'mlp', name = '../a'}]", "must be a word"),
        ("members = [{method = 'mlp'}, {method = 'rbf', name = 'mlp'}]", "one name"),
        ("members = [{method = 'mlp', sure = 0.9}]", "comes after"),
        ("members = [{method = 'mlp', fold = 5}]", "from 1 to 4"),
        pytest.param(nested(5), "nested over 4", id="deep"),
        pytest.param(nested(2000), "not valid TOML", id="very deep"),
    ],
)
def test_bad_recipes_are_named(tmp_path, text, cause):
    (tmp_path / "recipe.toml").write_text(text)
    with pytest.raises(InputError, match=f"recipe.toml: .*{cause}"):
        load_recipe(tmp_path / "recipe.toml")
