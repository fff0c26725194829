import shutil

from tests.support import (
    data_folder,
)


def test_a_damaged_default_model_is_noticed(api, model_path, cli):
    folder = shutil.copytree(model_path, data_folder() / "models" / model_path.name)
    with (folder / "onnx/model_quantized.onnx").open("r+b") as weights:
        weights.seek(5_000_000)
        weights.write(bytes(100_000))
    assert "hash is wrong" in cli.fails(api, "doctor")
