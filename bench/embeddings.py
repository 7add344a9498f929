"""Vectors to index, with queries and their true neighbours."""

import ast
import importlib.util
import re
from pathlib import Path
from typing import TypeAlias

import lance
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from bench.harness import Bench

Vectors: TypeAlias = NDArray[np.float32]
MODEL = "Xenova/all-MiniLM-L6-v2"


def synthetic(rows: int, dim: int, seed: int = 0) -> Vectors:
    """Overlapping clusters near a 32-dimensional subspace, since embeddings have few degrees of freedom."""
    shape, random = np.random.default_rng(dim), np.random.default_rng(seed)
    centres = shape.standard_normal((1000, 32), dtype=np.float32)
    basis = shape.standard_normal((32, dim), dtype=np.float32) / 6
    latent = centres[random.integers(1000, size=rows)] + 0.7 * random.standard_normal(
        (rows, 32), dtype=np.float32
    )
    return np.asarray(
        latent @ basis + 0.1 * random.standard_normal((rows, dim), dtype=np.float32), np.float32
    )


def sentences() -> list[str]:
    """The prose of the reference manuals that pandas, NumPy and PyArrow ship as docstrings."""
    found = set()
    for package in ["pandas", "numpy", "pyarrow"]:
        spec = importlib.util.find_spec(package)
        assert spec and spec.origin, f"{package} is not installed"
        for path in Path(spec.origin).parent.rglob("*.py"):
            if "tests" in path.parts:
                continue
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.Constant) and isinstance(node.value, str) and len(node.value) > 30:
                    found.update(re.findall(r"[A-Z][\w ,'`()-]{25,160}\.", " ".join(node.value.split())))
    return sorted(found)


def real(rows: int) -> Vectors:
    """all-MiniLM-L6-v2's embeddings of up to that many sentences, in random order."""
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile()
    session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
    random, every = np.random.default_rng(0), sentences()
    texts = sorted((every[i] for i in random.permutation(len(every))[:rows]), key=len)
    batches = []
    for start in range(0, len(texts), 32):
        tokens = tokenizer.encode_batch(texts[start : start + 32])
        ids, mask = np.array([t.ids for t in tokens]), np.array([t.attention_mask for t in tokens])
        longest = mask.sum(axis=1).max()
        ids, mask = ids[:, :longest], mask[:, :longest]
        states = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})[0]
        batches.append((states * mask[:, :, None]).sum(axis=1))
    vectors = random.permutation(np.vstack(batches))
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), np.float32)


def write(path: Path, vectors: Vectors) -> None:
    """One fragment, so that a row's id is its number."""
    column = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
    lance.write_dataset(pa.table({"v": column}), path)


def synthetic_table(bench: Bench, rows: int, dim: int) -> Path:
    return bench.cached(f"vectors-{rows}x{dim}.lance", lambda path: write(path, synthetic(rows, dim)))


def read(path: Path) -> Vectors:
    column = lance.dataset(path).to_table()["v"].combine_chunks()
    return np.asarray(column.flatten().to_numpy(), np.float32).reshape(len(column), -1)


def true_neighbours(vectors: Vectors, queries: Vectors, metric: str) -> list[set[int]]:
    squares = np.einsum("ij,ij->i", vectors, vectors)
    truth: list[set[int]] = []
    for start in range(0, len(queries), 50):
        scores = queries[start : start + 50] @ vectors.T
        if metric == "l2":
            scores -= squares / 2
        elif metric == "cosine":
            scores /= np.sqrt(squares)
        truth += [set(np.argpartition(row, -10)[-10:].tolist()) for row in scores]
    return truth


def search(
    dataset: lance.LanceDataset, queries: Vectors, nprobes: int, filter: str | None = None, **settings: int
) -> list[list[int]]:
    """The row ids that each query finds."""
    nearest = {"column": "v", "q": queries, "k": 10, "nprobes": nprobes} | settings
    rows = dataset.to_table(["_distance"], filter=filter, nearest=nearest, prefilter=True, with_row_id=True)
    found: list[list[int]] = [[] for _ in queries]
    for query, row in zip(rows["query_index"].to_pylist(), rows["_rowid"].to_pylist(), strict=True):
        found[query].append(row)
    return found


def recall(found: list[list[int]], truth: list[set[int]]) -> float:
    return sum(len(right.intersection(ids)) for ids, right in zip(found, truth, strict=True)) / (
        10 * len(truth)
    )
