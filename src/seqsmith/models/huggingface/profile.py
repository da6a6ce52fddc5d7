"""What the planner needs to know of a Hugging Face network."""

from seqsmith.models.huggingface.network import PretrainedNetwork
from seqsmith.settings.plan import Profile


def profile_of(network: PretrainedNetwork, *, pretrained: bool) -> Profile:
    model, matrices = network.model, network.hidden_matrices()
    total = sum(matrix.numel() for matrix in matrices)
    source, target = total, total
    if model.config.is_encoder_decoder:
        encoding = set(map(id, model.get_encoder().parameters()))
        source = sum(matrix.numel() for matrix in matrices if id(matrix) in encoding)
        target = total - source
    width = model.get_input_embeddings().weight.shape[1]
    return Profile(
        width,
        source,
        target,
        network.vocabulary_size,
        ours=False,
        weight_scale=network.weight_scale() if pretrained else None,
    )
