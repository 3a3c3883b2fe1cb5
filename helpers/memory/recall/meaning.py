"""Search by meaning, for documents: a small ONNX model turns passages and queries into vectors.

It needs the `meaning` extra. Only `embed_documents` may download the model; a search never uses the network.
"""

import re
from collections.abc import Callable, Iterable
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from ...core.errors import DreamError
from ...core.text import pieces
from ..db.documents import Documents
from ..db.search_index import SearchIndex

if TYPE_CHECKING:
    from numpy import ndarray

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
NO_MODEL = "off"
WINDOW = 700  # characters to a vector; a small model blurs a longer text
MOST_TOKENS = 256
BATCH = 50  # passages saved together, so that a stopped run keeps its work
_WEIGHTS, _TOKENIZER = "onnx/model_quantized.onnx", "tokenizer.json"
_FIGURES = re.compile(r"[|$%]|-{3,}|\(?\b(?!(?:19|20)\d\d\b)\d[\d,.]*\)?")  # and table rules, but not years


class Model:
    """A sentence model from a folder or from Hugging Face, with mean pooling."""

    def __init__(self, weights: str, tokenizer: str) -> None:
        from onnxruntime import InferenceSession
        from tokenizers import Tokenizer, Truncation

        self.session = InferenceSession(weights, providers=["CPUExecutionProvider"])
        self.tokenizer = Tokenizer.from_file(tokenizer).compile()
        self.truncation = Truncation(max_length=MOST_TOKENS)

    def vector(self, text: str) -> "ndarray":
        """One text at a time: in a batch, a quantised model's vector would depend on its neighbours."""
        import numpy

        ids = numpy.array([self.tokenizer.encode(text, padding=None, truncation=self.truncation).ids], dtype="int64")
        inputs = {"input_ids": ids, "attention_mask": numpy.ones_like(ids), "token_type_ids": numpy.zeros_like(ids)}
        tokens = self.session.run(None, {one.name: inputs[one.name] for one in self.session.get_inputs()})[0][0]
        mean = tokens.mean(axis=0)
        return mean / (numpy.linalg.norm(mean) + 1e-9)


def is_installed() -> bool:
    return all(map(find_spec, ("onnxruntime", "tokenizers", "huggingface_hub")))


@cache
def load(name: str, download: bool = False) -> Model:
    if not is_installed():
        raise DreamError('search by meaning needs an extra: in the cookbook\'s folder, run pip install ".[meaning]"')
    try:
        return Model(_file(name, _WEIGHTS, download), _file(name, _TOKENIZER, download))
    except Exception as error:  # the hub, the runtime and the tokenizer share no narrower class
        cause = str(error).partition("\n")[0]
        raise DreamError(f"the embedding model {name} could not be loaded: {cause}") from error


def _file(model: str, name: str, download: bool) -> str:
    if Path(model).is_absolute():
        return str(Path(model, name))
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(model, name)
    return cached if isinstance(cached, str) else hf_hub_download(model, name, local_files_only=not download)


def embed_documents(documents: Documents, name: str, progress: Callable[[str, int, int], None] | None) -> None:
    """Give vectors to the passages that have none. With no model named, the store's own or the default is used."""
    if name.strip().lower() == NO_MODEL:
        return documents.use_model("")
    if not name and not is_installed():
        return None
    name = name or documents.embedding_model.get() or DEFAULT_MODEL
    if Path(name).expanduser().is_dir():
        name = str(Path(name).expanduser().resolve())
    if name == documents.embedding_model.get() and not documents.without_vectors():
        return None
    model = load(name, download=True)  # before the old vectors go, in case it fails
    documents.use_model(name)
    missing = documents.without_vectors()
    for start in range(0, len(missing), BATCH):
        batch = missing[start : start + BATCH]
        documents.add_vectors([(id, _packed(map(model.vector, _windows(place, text)))) for id, place, text in batch])
        if progress:
            progress("embedding", start + len(batch), len(missing))
    return None


def _windows(place: str, text: str) -> list[str]:
    """A passage in parts, each under its heading. Figures are left out, since they would drown a table's labels."""
    heading = re.sub(r"^(p\.|slide) \d+( › )?", "", place).rpartition("› ")[2]
    return [f"{heading}: {part}" for part in pieces(" ".join(_FIGURES.sub(" ", text).split()), WINDOW)]


def _packed(vectors: Iterable["ndarray"]) -> bytes:
    return b"".join(vector.astype("<f2").tobytes() for vector in vectors)


def similarities(index: SearchIndex, query: str, least: float) -> dict[int, float]:
    """By position, how near the query is to each passage with a cosine of at `least`. Empty without the model."""
    name = Documents(index.db).embedding_model.get()
    rows = index.vectors() if name else []
    if not rows:
        return {}
    try:
        wanted = load(name).vector(query)
    except DreamError:  # the store was built on another machine, and words still find much
        return {}
    import numpy

    windows = numpy.frombuffer(b"".join(packed for _, packed in rows), "<f2").reshape(-1, len(wanted))
    starts = numpy.cumsum([0, *(len(packed) // windows[0].nbytes for _, packed in rows[:-1])])
    cosines = numpy.maximum.reduceat(windows.astype("float32") @ wanted, starts)
    return {position: float(cosine) for (position, _), cosine in zip(rows, cosines, strict=True) if cosine >= least}
