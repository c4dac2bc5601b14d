"""AllenNLP's transformer embedder, loading its encoder as our own parts do."""

from typing import Any

from allennlp.modules.token_embedders import PretrainedTransformerEmbedder, TokenEmbedder

from aeae.modeling.encoders import loading


@TokenEmbedder.register("pretrained_transformer", exist_ok=True)
class StockEmbedder(PretrainedTransformerEmbedder):
    """The parameters are AllenNLP's. A hub that does not answer is not waited for again."""

    def __init__(self, model_name: str, **kwargs: Any) -> None:
        with loading(model_name):
            super().__init__(model_name, **kwargs)
