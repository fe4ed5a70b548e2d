"""Writes embeddings for a folder of images or a column of text, for `--embeddings`.

It needs packages that Slicewise does not, and downloads its model from Hugging Face:

    pip install torch transformers pandas pyarrow pillow
    python examples/write_embeddings.py photos/ embeddings.parquet
    python examples/write_embeddings.py tickets.csv embeddings.parquet --text message --id id

An image's id is its path within the folder. Without --id, the rows keep the order of the table.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import torch
from PIL import Image, ImageOps
from transformers import AutoImageProcessor, AutoModel, AutoTokenizer

TEXT_MODEL, IMAGE_MODEL = "sentence-transformers/all-MiniLM-L6-v2", "facebook/dinov2-small"
IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff"}
BATCH, MOST_TOKENS = 32, 256


def embed_texts(texts: list[str], name: str) -> Iterator[torch.Tensor]:
    """Yield the vectors of each batch of texts. A text's vector is the mean of its tokens'."""
    tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name)
    for first in range(0, len(texts), BATCH):
        batch = texts[first : first + BATCH]
        tokens = tokenizer(
            batch, padding=True, truncation=True, max_length=MOST_TOKENS, return_tensors="pt"
        )
        is_token = tokens["attention_mask"].unsqueeze(-1)
        yield (model(**tokens).last_hidden_state * is_token).sum(dim=1) / is_token.sum(dim=1)


def embed_images(paths: list[Path], name: str) -> Iterator[torch.Tensor]:
    """Yield the vectors of each batch of images, which are the model's pooled outputs."""
    processor, model = AutoImageProcessor.from_pretrained(name), AutoModel.from_pretrained(name)
    for first in range(0, len(paths), BATCH):
        batch = paths[first : first + BATCH]
        images = [ImageOps.exif_transpose(Image.open(path)).convert("RGB") for path in batch]
        yield model(**processor(images=images, return_tensors="pt")).pooler_output.flatten(1)


@torch.inference_mode()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("samples", type=Path, help="a folder of images, or a CSV file")
    parser.add_argument("output", type=Path, help="the Parquet file to write")
    parser.add_argument("--text", help="the CSV file's column of text")
    parser.add_argument("--id", help="the CSV file's column of ids")
    parser.add_argument("--model", help=f"by default, {TEXT_MODEL} or {IMAGE_MODEL}")
    asked = parser.parse_args()

    if asked.samples.is_dir():
        paths = sorted(p for p in asked.samples.rglob("*") if p.suffix.lower() in IMAGE_SUFFIXES)
        if not paths:
            parser.error(f"{asked.samples} holds no images")
        ids = {"file_name": [path.relative_to(asked.samples).as_posix() for path in paths]}
        batches = embed_images(paths, asked.model or IMAGE_MODEL)
    else:
        table = pd.read_csv(asked.samples, dtype=str, keep_default_na=False)
        if not {asked.text, asked.id or asked.text} <= set(table.columns):
            parser.error(f"--text and --id take one of these columns: {', '.join(table.columns)}")
        ids = {"id": table[asked.id]} if asked.id else {}
        batches = embed_texts(table[asked.text].tolist(), asked.model or TEXT_MODEL)
    vectors = torch.cat(list(batches)).float().numpy()
    pd.DataFrame({**ids, "embedding": list(vectors)}).to_parquet(asked.output)
    print(f"Wrote {len(vectors):,} vectors of {vectors.shape[1]} numbers to {asked.output}.")


if __name__ == "__main__":
    main()
