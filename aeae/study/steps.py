"""What a worker does for one run of a study."""

from aeae.predictors import load_predictor

# isort: split
from allennlp.common.checks import ConfigurationError
from allennlp.common.plugins import import_plugins

from aeae.formats import InputError
from aeae.formats.files import read_json
from aeae.inference.files import predict_to_file, read_inputs
from aeae.modeling.devices import reuse_freed_memory
from aeae.study.runs import RunFolder
from aeae.system.console import show_messages
from aeae.system.extensions import include_packages
from aeae.training.config import read_config
from aeae.training.identity import Fingerprints
from aeae.training.run import train_in_place
from aeae.training.run_folder import place_to_train
from aeae.training.workers import Job


def train_and_predict(run: RunFolder) -> None:
    show_messages()
    import_plugins()
    include_packages(run.packages)
    with run.new_weights() as needed:
        if needed:
            _train(run)
    reuse_freed_memory()
    predictor = load_predictor(run.model)
    for file in run.unpredicted():
        output = run.predictions(file.name)
        predict_to_file(predictor.predict_examples, read_inputs([str(file)], output), output)


def _train(run: RunFolder) -> None:
    if not run.path.name.endswith(Fingerprints().of(run.condition, read_json(run.config))):
        raise InputError("The data or the encoder has changed since the launch. Launch again.")
    try:
        params = read_config(run.config)
        params["trainer"]["allow_seen"] = True  # the study has left out any overlap, or keeps it
        with place_to_train(run.model, recover=True, is_staged=False) as place:
            train_in_place(Job(params, place), run.model)
    except ConfigurationError as error:
        raise InputError(str(error)) from None
