import pytest

from forecast import InputError
from forecast.config import load_hyperparameters, read_toml
from forecast.config.hyperparameters import DEFAULT_HYPERPARAMETERS_FILE


def test_hyperparameters_serialize_with_their_file_keys():
    assert load_hyperparameters().model_dump() == read_toml(DEFAULT_HYPERPARAMETERS_FILE)


def test_misspelt_hyperparameter_suggests_its_file_key(tmp_path):
    file = tmp_path / "sizes.toml"
    file.write_text(DEFAULT_HYPERPARAMETERS_FILE.read_text().replace("scatter =", "scater ="))
    with pytest.raises(InputError, match=r"polls\.scater: unknown key\. Did you mean 'scatter'"):
        load_hyperparameters(file)


@pytest.mark.parametrize("key", ["area", "area_sd"])
def test_file_overrides_only_its_own_keys(tmp_path, key):
    file = tmp_path / "sizes.toml"
    file.write_text(f"[change]\n{key} = 0.5")
    expected = read_toml(DEFAULT_HYPERPARAMETERS_FILE)
    expected["change"]["area"] = 0.5
    assert load_hyperparameters(file).model_dump() == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [("change = 3", "change: Input should be"), ("[chnage]\narea = 1", "Did you mean 'change'")],
)
def test_invalid_table_is_named(tmp_path, text, message):
    file = tmp_path / "sizes.toml"
    file.write_text(text)
    with pytest.raises(InputError, match=message):
        load_hyperparameters(file)
